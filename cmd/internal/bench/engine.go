package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// An engine is the processes of one run: a server alone, or a JobManager and its TaskManagers.
type engine struct {
	// profile, if set, is how the paths of their CPU profiles start.
	profile   string
	processes []*child.Server
}

// A usage adds up the processes' whole lives, start-up included.
type usage struct {
	cpu        time.Duration
	peakMemory int64
	log        string
}

// start returns a session once every process is ready. Whether or not it fails, stop must follow.
func (e *engine) start(ctx context.Context, dir string, taskManagers, slots int) (*pgconn.PgConn, error) {
	startServer := child.Start
	if taskManagers > 0 {
		startServer = child.StartJobManager
	}
	server, err := startServer(ctx, filepath.Join(dir, "data"), e.profileFlags("")...)
	if err != nil {
		return nil, err
	}
	e.processes = append(e.processes, server)
	address, err := server.RPCAddr()
	if err != nil {
		return nil, err
	}
	for i := range taskManagers {
		name, share := fmt.Sprint("-taskmanager-", i+1), (slots+taskManagers-1)/taskManagers
		flags := append(e.profileFlags(name), "--slots", strconv.Itoa(share))
		worker, err := child.StartTaskManager(ctx, filepath.Join(dir, "data"+name), address, flags...)
		if err != nil {
			return nil, err
		}
		e.processes = append(e.processes, worker)
		if err := worker.Ready(); err != nil {
			return nil, err
		}
	}
	return server.Connect(ctx)
}

func (e *engine) profileFlags(process string) []string {
	if e.profile == "" {
		return nil
	}
	return []string{"--cpu-profile", e.profile + process + ".pprof"}
}

func (e *engine) stop() (used usage) {
	signal := os.Kill
	if e.profile != "" {
		signal = os.Interrupt // A profile is written on the way out.
	}
	for _, process := range slices.Backward(e.processes) {
		exit := process.End(signal)
		used = usage{used.cpu + exit.CPU, used.peakMemory + exit.PeakMemory, exit.Log + used.log}
	}
	return used
}
