package server_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

const smallDiskVariable = "MILLRACE_TEST_SMALL_DISK"

// onSmallDisk returns a folder that is a file system of 16 MB. To mount one takes a namespace, so the test
// is run again in a process that has one. In this process it then returns "".
func onSmallDisk(t *testing.T) string {
	if dir := os.Getenv(smallDiskVariable); dir != "" {
		if err := syscall.Mount("none", dir, "tmpfs", 0, "size=16m"); err != nil {
			t.Skip("cannot mount a file system:", err)
		}
		return dir
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=3m", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir())
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := again.CombinedOutput()
	if again.Process == nil || bytes.Contains(out, []byte("--- SKIP")) {
		t.Skipf("this system gives no namespace with mounts: %v\n%s", err, out)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ""
}

func TestWorkGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	dir := onSmallDisk(t)
	if dir == "" {
		return
	}
	ballast := filepath.Join(dir, "ballast")
	fill := func(spare int64) {
		if err := os.WriteFile(ballast, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal("filling the disk:", err)
		}
		info, err := os.Stat(ballast)
		if err != nil || os.Truncate(ballast, info.Size()-spare) != nil {
			t.Fatal("leaving room:", err)
		}
	}
	free := func() {
		if err := os.Remove(ballast); err != nil {
			t.Fatal(err)
		}
	}
	config := server.Config{DataDir: filepath.Join(dir, "data"), Parallelism: 1}
	running := startServer(t, config)
	c := connect(t, running)
	checkOutage(c, "53100", "no space left", func() { fill(256 << 10) }, free)

	// With no room at all, it is the metadata that cannot grow.
	const small = `INSERT INTO small VALUES (repeat('x', 10000))`
	c.run(`CREATE TABLE small (d text)`)
	fill(0)
	acknowledged := 0
	_, err := c.try(small)
	for ; err == nil; _, err = c.try(small) {
		acknowledged++
	}
	withCode(t, err, "53100")
	free()
	c.run(small)
	if err := running.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, startServer(t, config))
	c.expect(`SELECT count(*) - 1 FROM small`, strconv.Itoa(acknowledged))
	c.expect(`SELECT count(*) FROM q`, "30000")
}
