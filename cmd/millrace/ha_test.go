//go:build integration && unix

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/minio/minio-go/v7"
)

func wantRefusal(t *testing.T, what string, err error, code string) {
	t.Helper()
	if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != code {
		t.Fatalf("%s: got %v, want SQLSTATE %s", what, err, code)
	}
}

// awaitStandby returns once a JobManager is up, and turns clients away.
func awaitStandby(t *testing.T, n *node) {
	t.Helper()
	keepTrying(t, "waiting for "+n.name+" to stand by", func() error {
		if health, readiness := n.status("/healthz"), n.status("/readyz"); health != http.StatusOK || readiness != http.StatusServiceUnavailable {
			return fmt.Errorf("/healthz is %d, and /readyz %d", health, readiness)
		}
		err := newHAClient(t, haPatience, n).connect(t.Context())
		if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != "57P03" {
			return fmt.Errorf("connecting gives %w", err)
		}
		return nil
	})
}

// fill writes rows that go to etcd, and rows that go to S3.
func (c *haCluster) fill(b *bank, client *haClient) {
	b.flush(client)
	rng := rand.New(rand.NewPCG(*crashSeed, 0))
	for _, pairs := range []int{1, largeTransfer, 2, largeTransfer} {
		keepTrying(c.t, "writing", func() error {
			return errors.Join(b.transfer(c.t.Context(), client, rng, pairs), b.reorganize(c.t.Context(), client))
		})
	}
}

func (c *haCluster) objects() map[string]bool {
	keys := map[string]bool{}
	for object := range c.bucket.Client.ListObjectsIter(c.t.Context(), c.name, minio.ListObjectsOptions{Recursive: true}) {
		if object.Err != nil {
			c.t.Fatal(object.Err)
		}
		keys[object.Key] = true
	}
	return keys
}

func TestStandbyTakesOverAndTheOldLeaderIsFenced(t *testing.T) {
	t.Parallel()
	c := startHACluster(t, 2, bankSlots/2, true)
	client := newHAClient(t, haPatience, c.jobManagers...)
	b := newBank(t, client)
	client.insist(t, "CREATE STREAMING QUERY IF NOT EXISTS resting AS SELECT id FROM accounts; ALTER STREAMING QUERY resting PAUSE")
	client.insist(t, "DROP USER IF EXISTS reader; CREATE USER reader READ ONLY PASSWORD '"+haPassword+"'")
	c.fill(b, client)

	old := c.leader()
	awaitStandby(t, c.other(old))
	// The first statements race with the old leader's stepping down, so there are many.
	sessions := make([]*haClient, 32)
	for i := range sessions {
		sessions[i] = newHAClient(t, haPatience, old)
		if err := sessions[i].connect(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	thaw := freezing.strike(old)
	client = newHAClient(t, haPatience, c.other(old))
	c.fill(b, client)
	b.close(client)
	reader := newHAClient(t, haPatience, c.other(old))
	reader.url = strings.Replace(reader.url, "millrace:", "reader:", 1)
	reader.expect(t, "SHOW is_superuser", "off")

	// The statements are in the old leader's sockets when it wakes, ahead of any news from etcd.
	// Had the DROP worked, its collector would delete what the new leader reads.
	release := cutting(false, false, toEtcd).strike(old)
	drop := sessions[0].conn.Exec(t.Context(), "DROP TABLE legs CASCADE")
	var reads []*pgconn.MultiResultReader
	for _, session := range sessions[1:] {
		reads = append(reads, session.conn.Exec(t.Context(), "SELECT version FROM accounts"))
	}
	thaw()
	for _, read := range reads {
		wantRefusal(t, "reading from the old leader", read.Close(), "57P01")
	}
	release()
	wantRefusal(t, "writing to the old leader", drop.Close(), "57P01")
	awaitStandby(t, old)

	// The old leader leads again, with nothing in its cache: every object must still be there.
	c.other(old).stop(syscall.SIGKILL)
	client = newHAClient(t, haPatience, old)
	b.close(client)
	c.fill(b, client)
	b.close(client)
	client.expect(t, "SELECT name, state FROM millrace.queries ORDER BY name",
		"balances RUNNING", "branches RUNNING", "journal RUNNING", "resting PAUSED", "transfers RUNNING")

	client.insist(t, "DROP TABLE IF EXISTS legs, accounts CASCADE")
	keepTrying(t, "waiting for collection", func() error {
		if left := c.objects(); len(left) != 1 {
			return fmt.Errorf("want only the owner's mark, got %v", left)
		}
		return nil
	})
}

// shutOff breaks every node's links to a service, until restore.
func (c *haCluster) shutOff(service string) (restore func()) {
	set := func(down bool) {
		for _, n := range c.nodes() {
			for _, l := range n.links[service] {
				l.down.Store(down)
				l.reset()
			}
		}
	}
	set(true)
	return func() { set(false) }
}

func TestClusterOutlastsOutagesOfEtcdAndS3(t *testing.T) {
	t.Parallel()
	c := startHACluster(t, 1, bankSlots, true)
	client := newHAClient(t, haPatience, c.jobManagers...)
	b := newBank(t, client)
	c.fill(b, client)

	restore := c.shutOff(toS3)
	keepTrying(t, "writing to S3 while it is away", func() error {
		err := b.transfer(t.Context(), client, rand.New(rand.NewPCG(*crashSeed, 0)), largeTransfer)
		if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != "58030" || !strings.Contains(refusal.Message, c.store()) {
			return fmt.Errorf("got %w, want an error that names the bucket", err)
		}
		return nil
	})
	restoreEtcd := c.shutOff(toEtcd)
	for _, n := range c.jobManagers {
		awaitStandby(t, n)
	}
	restoreEtcd()
	keepTrying(t, "waiting for an election without S3", func() error {
		if !strings.Contains(c.jobManagers[0].log()+c.jobManagers[1].log(), "cannot take over yet") {
			return errors.New("no JobManager says why it does not lead")
		}
		return nil
	})
	restore()
	c.fill(b, client)
	b.close(client)
	for _, n := range c.nodes() {
		if !n.running() {
			t.Errorf("%s has ended by itself", n.name)
		}
	}
}

func TestStoreWithoutEtcdKeepsItsMetadataInTheDataFolder(t *testing.T) {
	t.Parallel()
	c := &haCluster{t: t, haServices: newHAServices(t)}
	n := newJobManagerNode(t, "jobmanager", "--rpc=127.0.0.1:0", "--data-dir", t.TempDir(), "--store", c.store())
	n.env = s3Environment(c.s3)
	n.start()
	client := newHAClient(t, haPatience, n)
	client.insist(t, "CREATE TABLE numbers (n BIGINT); INSERT INTO numbers SELECT * FROM generate_series(1, 10000)")
	killing.strike(n)()
	client.expect(t, "SELECT sum(n) FROM numbers", "50005000")
	if stored := c.objects(); len(stored) < 2 {
		t.Errorf("want the owner's mark and the rows in the bucket, got %v", stored)
	}

	n.stop(syscall.SIGTERM)
	n.args = n.args[:len(n.args)-2]
	n.start()
	if n.stop(0); !strings.Contains(n.log(), "keeps its objects at "+c.store()) {
		t.Error("without --store, it did not say where the objects are")
	}
}

func TestPsqlPassesOverAStandby(t *testing.T) {
	t.Parallel()
	c := startHACluster(t, 0, 0, false)
	leader := c.leader()
	standby := c.other(leader)
	awaitStandby(t, standby)
	psql := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "-At", "-c", "SELECT 1 + 1",
		fmt.Sprintf("postgres://millrace:%s@%s,%s/millrace", haPassword, standby.sql, leader.sql))
	if output, err := psql.CombinedOutput(); err != nil || string(output) != "2\n" {
		t.Errorf("got %v: %s", err, output)
	}
	wantFailure(t, "is a standby (SQLSTATE 57P03)", "submit", writeScript(t, "SELECT 1"), "--http", standby.http)
	if standby.stop(syscall.SIGTERM); !standby.cmd.ProcessState.Success() {
		t.Errorf("a standby that was told to stop ended with %v", standby.cmd.ProcessState)
	}
}

func TestJobManagerRefusesStorageThatDoesNotMatch(t *testing.T) {
	t.Parallel()
	c := startHACluster(t, 0, 0, false)
	etcd := "--etcd=" + c.etcd + "/" + c.name
	for want, flags := range map[string][]string{
		"belong to other metadata":   {etcd + "-other", "--store", c.store()},
		"Use the --etcd or --data":   {"--store", c.store()},
		"objects are not at":         {etcd, "--store", c.store() + "-other"},
		"no such bucket":             {etcd, "--store", "s3://absent-" + c.name},
		"--etcd needs --store":       {etcd},
		"each member needs an http":  {"--etcd=nowhere", "--store", c.store()},
		"need --provider kubernetes": {etcd, "--store", c.store(), "--kubernetes-namespace=default"},
	} {
		n := newJobManagerNode(t, want, append(flags, "--rpc=127.0.0.1:0")...)
		n.env = s3Environment(c.s3)
		n.start()
		if n.stop(0); n.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(n.log(), want) {
			t.Errorf("%q: got %v, want %q", flags, n.cmd.ProcessState, want)
		}
	}
}

// BenchmarkTakeover reports the longest time from a leader's fault until a write has gone through every query.
func BenchmarkTakeover(b *testing.B) {
	for _, f := range []fault{killing, freezing, terminating} {
		b.Run(f.name, func(b *testing.B) {
			c := startHACluster(b, 2, bankSlots/2, false)
			client := newHAClient(b, haPatience, c.jobManagers...)
			accounts := newBank(b, client)
			var longest time.Duration
			for b.Loop() {
				c.fill(accounts, client)
				old, began := c.leader(), time.Now()
				heal := f.strike(old)
				client = newHAClient(b, haPatience, c.other(old))
				keepTrying(b, "writing", func() error { return accounts.reorganize(b.Context(), client) })
				accounts.flush(client)
				longest = max(longest, time.Since(began))
				heal()
				accounts.close(client)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(longest.Seconds(), "worst-s")
		})
	}
}
