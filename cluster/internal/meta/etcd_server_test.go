//go:build integration

package meta

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-sql/millrace/sql"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startMember runs an etcd that only this test uses.
func startMember(t *testing.T, url string, flags ...string) *exec.Cmd {
	member := exec.CommandContext(t.Context(), fromService(t, "MILLRACE_TEST_ETCD_PROGRAM"),
		append(flags, "--data-dir", t.TempDir(), "--listen-client-urls", url, "--advertise-client-urls", url)...)
	check(t, member.Start())
	t.Cleanup(func() { _ = member.Wait() })
	return member
}

func TestEtcdWithTLSAndPassword(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), freeAddress(t)
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=etcd",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key).Run())
	startMember(t, "https://"+address, "--listen-peer-urls", "http://"+freeAddress(t), "--bcrypt-cost", "4",
		"--cert-file", cert, "--key-file", key, "--trusted-ca-file", cert, "--client-cert-auth")
	url := func(user, cluster string) string {
		return fmt.Sprintf("https://%s%s/%s?ca=%s&cert=%[4]s&key=%s", user, address, cluster, cert, key)
	}
	admin := dial(t, url("", "mine")).client
	must := func(_ any, err error) { t.Helper(); check(t, err) }
	for _, user := range []string{"root", "me"} {
		must(admin.UserAdd(ctx, user, "hush"))
		must(admin.RoleAdd(ctx, user))
		must(admin.UserGrantRole(ctx, user, user))
	}
	must(admin.RoleGrantPermission(ctx, "me", "/millrace/mine/", "/millrace/mine0", clientv3.PermissionType(clientv3.PermReadWrite)))
	must(admin.AuthEnable(ctx))

	testCommits(t, func() Store { return elect(t, url("me:hush@", "mine")) })
	for _, denied := range []string{url("", "mine"), url("me:wrong@", "mine"), url("me:hush@", "theirs")} {
		_, err := DialEtcd(ctx, []string{denied}, slog.Default())
		wantCode(t, err, sql.InsufficientPrivilege)
	}

	ctx, giveUp := context.WithCancel(ctx)
	log := &firstLine{then: giveUp}
	if _, err := DialEtcd(ctx, []string{"https://" + address}, slog.New(slog.NewTextHandler(log, nil))); !errors.Is(err, context.Canceled) ||
		!strings.Contains(log.text, "certificate") {
		t.Errorf("without the CA: got %v, and logged %q", err, log.text)
	}
}

type firstLine struct {
	text string
	then func()
}

func (f *firstLine) Write(line []byte) (int, error) {
	f.text = string(line)
	f.then()
	return len(line), nil
}

func TestFullEtcdFailsCommitsUntilItHasRoom(t *testing.T) {
	t.Parallel()
	ctx, url, want := t.Context(), "http://"+freeAddress(t), model{}
	startMember(t, url, "--listen-peer-urls", "http://"+freeAddress(t), "--quota-backend-bytes", "4000000")
	e := elect(t, url)
	epoch := begin(t, e)
	var err error
	for i := 0; err == nil; i++ {
		ops := []Op{Put("k", fmt.Appendf(make([]byte, 256<<10), "%d", i))}
		if err = e.Commit(ctx, epoch, ops); err == nil {
			want.apply(ops)
		}
	}
	wantCode(t, err, sql.DiskFull)
	want.compare(t, e)

	_, compactErr := e.client.Compact(ctx, e.history.revision.Load(), clientv3.WithCompactPhysical())
	_, defragmentErr := e.client.Defragment(ctx, url)
	_, disarmErr := e.client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	check(t, errors.Join(compactErr, defragmentErr, disarmErr, e.Commit(ctx, epoch, []Op{Put("k", nil)}), e.Leading()))
}

func TestLeaderOutlivesTheLeadingMemberOfEtcd(t *testing.T) {
	t.Parallel()
	var urls, peers []string
	for i := range 3 {
		urls, peers = append(urls, "http://"+freeAddress(t)), append(peers, fmt.Sprintf("m%d=http://%s", i, freeAddress(t)))
	}
	members := map[string]*exec.Cmd{}
	for i, url := range urls {
		name, peer, _ := strings.Cut(peers[i], "=")
		members[url] = startMember(t, url, "--name", name, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(peers, ","))
	}
	ctx, want := t.Context(), model{}
	e := elect(t, append([]string{urls[0] + "?lease=30s"}, urls[1:]...)...)
	epoch := begin(t, e)
	for url, member := range members {
		if status, err := e.client.Status(ctx, url); err == nil && status.Leader == status.Header.MemberId {
			check(t, member.Process.Kill())
			break
		}
	}
	for i := range 10 {
		ops := []Op{Put(fmt.Sprint(i), []byte("v"))}
		check(t, e.Commit(ctx, epoch, ops))
		want.apply(ops)
	}
	want.compare(t, e)
	check(t, e.Leading())
}
