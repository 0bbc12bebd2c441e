//go:build integration && unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/exec/bucket"
)

// The shortest timeouts that etcd and a busy machine allow.
const (
	shortLease     = 2 * time.Second
	shortHeartbeat = time.Second
)

// What a node's links lead to.
const (
	toEtcd    = "etcd"
	toS3      = "S3"
	toControl = "control"
	toPeers   = "peers"
)

// haServices are a name in etcd and a bucket that no other test uses.
type haServices struct {
	etcd, s3, name string
	bucket         *bucket.Bucket
}

func newHAServices(t testing.TB) haServices {
	s := haServices{
		etcd: strings.TrimPrefix(serviceAt(t, "MILLRACE_TEST_ETCD"), "http://"),
		s3:   strings.TrimPrefix(serviceAt(t, "MILLRACE_TEST_S3"), "http://"), name: strings.ToLower(rand.Text()),
	}
	var err error
	if s.bucket, err = bucket.Open(s.store(), bucket.Settings{Endpoint: "http://" + s.s3}); err == nil {
		err = s.bucket.Client.MakeBucket(t.Context(), s.name, minio.MakeBucketOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s haServices) store() string { return bucket.Scheme + s.name + "/cluster" }

func s3Environment(address string) []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + address, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + os.Getenv("AWS_ACCESS_KEY_ID"), "AWS_SECRET_ACCESS_KEY=" + os.Getenv("AWS_SECRET_ACCESS_KEY"),
	}
}

const haSecret, haPassword = "MILLRACE_CLUSTER_SECRET=known to every process", "hunter2"

// An haCluster is two JobManagers and some workers on real etcd and S3, with a netLink in every path between them.
type haCluster struct {
	t testing.TB
	haServices
	jobManagers, workers []*node
}

// startHACluster returns once a JobManager leads. Unless hurried, it leaves the timeouts at their defaults.
func startHACluster(t testing.TB, workers, slots int, hurried bool) *haCluster {
	c := &haCluster{t: t, haServices: newHAServices(t)}
	rpcs := []string{fixedAddress(), fixedAddress()}
	for i, rpc := range rpcs {
		n := newJobManagerNode(t, fmt.Sprint("jobmanager-", i), "--rpc", rpc, "--store", c.store())
		etcd := n.link(toEtcd, c.etcd).address + "/" + c.name
		if hurried {
			etcd += fmt.Sprint("?lease=", shortLease)
			n.args = append(n.args, "--heartbeat-timeout", shortHeartbeat.String())
		}
		n.args = append(n.args, "--etcd", etcd)
		c.jobManagers = append(c.jobManagers, n)
	}
	for i := range workers {
		name, rpc := fmt.Sprint("worker-", i), fixedAddress()
		n := newNode(t, name, "taskmanager", "--id", name, "--rpc", rpc, "--slots", fmt.Sprint(slots))
		if i == 0 {
			n.args = append(n.args, "--memory=4MB") // State spills here, and moves between this worker and others.
		}
		var addresses []string
		for j, jobManager := range c.jobManagers {
			l := n.link(toControl, rpcs[j])
			jobManager.links[toControl], addresses = append(jobManager.links[toControl], l), append(addresses, l.address)
		}
		n.args = append(n.args, "--advertise", n.link(toPeers, rpc).address, "--jobmanager", strings.Join(addresses, ","))
		c.workers = append(c.workers, n)
	}
	for _, n := range c.nodes() {
		n.env = append(s3Environment(n.link(toS3, c.s3).address), haSecret, "MILLRACE_PASSWORD="+haPassword)
		n.start()
	}
	c.leader()
	return c
}

func newJobManagerNode(t testing.TB, name string, flags ...string) *node {
	sql, web := fixedAddress(), fixedAddress()
	n := newNode(t, name, append([]string{"jobmanager", "--listen", sql, "--http", web}, flags...)...)
	n.sql, n.http = sql, web
	return n
}

func (c *haCluster) nodes() []*node { return slices.Concat(c.jobManagers, c.workers) }

func (c *haCluster) other(jobManager *node) *node {
	return c.jobManagers[1-slices.Index(c.jobManagers, jobManager)]
}

func (c *haCluster) leader() (leader *node) {
	c.t.Helper()
	keepTrying(c.t, "finding the leader", func() error {
		for _, leader = range c.jobManagers {
			if leader.status("/readyz") == http.StatusOK {
				return nil
			}
		}
		return errors.New("no JobManager is ready")
	})
	return leader
}

// status returns zero if there is no answer.
func (n *node) status(path string) int {
	response, err := (&http.Client{Timeout: time.Second}).Get("http://" + n.http + path)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

// An haClient is a session that connects again after each error, as docs/availability.md tells users to.
type haClient struct {
	url     string
	timeout time.Duration
	conn    *pgconn.PgConn
}

// newHAClient gives each statement the timeout.
func newHAClient(t testing.TB, timeout time.Duration, jobManagers ...*node) *haClient {
	var addresses []string
	for _, n := range jobManagers {
		addresses = append(addresses, n.sql)
	}
	c := &haClient{url: "postgres://millrace:" + haPassword + "@" + strings.Join(addresses, ",") + "/millrace?sslmode=disable&connect_timeout=1", timeout: timeout}
	t.Cleanup(c.close)
	return c
}

func (c *haClient) connect(ctx context.Context) (err error) {
	if c.conn == nil {
		c.conn, err = pgconn.Connect(ctx, c.url)
	}
	return err
}

func (c *haClient) close() {
	if c.conn != nil {
		c.conn.Conn().Close()
		c.conn = nil
	}
}

// query returns the rows of the last statement, with spaces between their values.
func (c *haClient) query(ctx context.Context, statements string) (rows []string, _ error) {
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	results, err := c.conn.Exec(ctx, statements).ReadAll()
	if err != nil {
		c.close()
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, strings.Trim(fmt.Sprintf("%s", row), "[]"))
	}
	return rows, nil
}

// passing reports whether an error is one that a fault may cause.
func passing(err error) bool {
	refusal, is := errors.AsType[*pgconn.PgError](err)
	return !is || slices.Contains([]string{"57P01", "57P03", "53000", "58030", "08006"}, refusal.Code)
}

// insist repeats statements through passing errors.
func (c *haClient) insist(t testing.TB, statements string) (rows []string) {
	t.Helper()
	keepTrying(t, statements, func() (err error) {
		if rows, err = c.query(t.Context(), statements); !passing(err) {
			t.Fatalf("%.200s: %v", statements, err)
		}
		return err
	})
	return rows
}

// await repeats statements until they return the rows want.
func (c *haClient) await(t testing.TB, statements string, want ...string) {
	t.Helper()
	keepTrying(t, statements, func() error {
		if got := c.insist(t, statements); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// expect is await for rows that must be there at the first answer.
func (c *haClient) expect(t testing.TB, statements string, want ...string) {
	t.Helper()
	if got := c.insist(t, statements); !slices.Equal(got, want) {
		t.Fatalf("%s: got %q, want %q", statements, got, want)
	}
}
