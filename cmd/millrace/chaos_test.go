//go:build integration && unix

package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

var chaosFaults = flag.Int("faults", 6, "how many faults the chaos test makes; -seed chooses them")

// A fault does something to a process, and returns what undoes it.
type fault struct {
	name   string
	strike func(*node) (heal func())
}

func ending(name string, signal syscall.Signal) fault {
	return fault{name, func(n *node) func() { n.stop(signal); return n.start }}
}

var (
	killing     = ending("kill", syscall.SIGKILL)
	terminating = ending("terminate", syscall.SIGTERM)
	freezing    = fault{"freeze", func(n *node) func() {
		n.signal(syscall.SIGSTOP)
		return func() { n.signal(syscall.SIGCONT) }
	}}
)

// cutting holds the bytes on a node's links to the given parties. At the end they arrive late, or are lost.
func cutting(oneWay, lost bool, parties ...string) fault {
	return fault{fmt.Sprintf("cut from %v (one way %t, lost %t)", parties, oneWay, lost), func(n *node) func() {
		releases := map[*netLink]func(){}
		for _, party := range parties {
			for _, l := range n.links[party] {
				releases[l] = l.hold(oneWay)
			}
		}
		return func() {
			for l, release := range releases {
				if lost {
					l.reset()
				}
				release()
			}
		}
	}}
}

// A blow is a fault, its target and its length.
type blow struct {
	fault
	// worker is the target's index, or -1 for the leader.
	worker int
	length time.Duration
	// lasting makes the fault go on until the cluster works without the target.
	lasting bool
}

// planBlows deals from a shuffled deck, so that even a short run kills, freezes and cuts off a leader and a worker.
func planBlows(rng *rand.Rand, count, workers int) (plan []blow) {
	toss := func() bool { return rng.IntN(2) == 0 }
	for round := 0; len(plan) < count; round++ {
		var deck []blow
		for _, worker := range []int{-1, rng.IntN(workers)} {
			parties, timeout := []string{toControl, toS3, toPeers}, shortHeartbeat
			if worker < 0 {
				parties, timeout = []string{toControl, toS3, toEtcd}, shortLease
			}
			// Some faults end before they are noticed, some just as they are, and some after the cluster has moved on.
			length := func() time.Duration { return time.Duration(rng.Float64() * 1.5 * float64(timeout)) }
			for _, f := range []fault{killing, freezing, cutting(toss(), toss(), parties...)} {
				deck = append(deck, blow{f, worker, length(), round == 0 || toss()})
			}
			if round > 0 {
				deck = append(deck, blow{terminating, worker, length() / 2, toss()})
				for _, party := range parties {
					deck = append(deck, blow{cutting(toss(), toss(), party), worker, length(), false})
				}
			}
		}
		rng.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		plan = append(plan, deck...)
	}
	return plan[:count]
}

// Writers and readers run while workers and leaders are killed, frozen and cut off.
// No acknowledged row is lost or doubled, no read is torn or stale, and work goes on after each fault.
func TestChaos(t *testing.T) {
	t.Parallel()
	c := startHACluster(t, 3, bankSlots/2, true)
	client := newHAClient(t, haPatience, c.jobManagers...)
	b := newBank(t, client)
	b.flush(client)
	stop := c.keepBusy(b)
	defer stop()

	rng, leaders := rand.New(rand.NewPCG(*crashSeed, 0)), 0
	for plan := planBlows(rng, *chaosFaults, len(c.workers)); len(plan) > 0 && !t.Failed(); {
		// A fault may meet another, on a process of the other kind.
		together := 1
		if len(plan) > 1 && (plan[0].worker < 0) != (plan[1].worker < 0) && rng.IntN(2) == 0 {
			together = 2
		}
		leader := c.leader()
		c.deal(b, leader, plan[:together])
		plan = plan[together:]
		for _, n := range c.nodes() {
			if !n.running() {
				t.Fatalf("%s has ended by itself", n.name)
			}
		}
		c.awaitProgress(b, c.jobManagers...)
		if c.leader() != leader {
			leaders++
		}
	}
	if stop(); !t.Failed() {
		b.close(client)
	}
	t.Logf("seed %d: %d faults, %d changes of leader, %d writes acknowledged, %d reads checked",
		*crashSeed, *chaosFaults, leaders, b.transfers.Load()+b.version.Load(), b.reads.Load())
}

// keepBusy runs the bank's writers, and a reader at each JobManager, until stop.
func (c *haCluster) keepBusy(b *bank) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	repeat := func(pause time.Duration, work func() error) {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				if err := work(); !passing(err) {
					c.t.Errorf("an error that no fault explains: %v", err)
					return
				}
			}
		})
	}
	// The writers' timeout moves them away from a frozen leader.
	for i := range bankWriters {
		client, rng := newHAClient(c.t, shortLease, c.jobManagers...), rand.New(rand.NewPCG(*crashSeed, uint64(1+i)))
		repeat(25*time.Millisecond, func() error {
			pairs := 1 + rng.IntN(2)
			if rng.IntN(30) == 0 {
				pairs = largeTransfer
			}
			return b.transfer(c.t.Context(), client, rng, pairs)
		})
	}
	client := newHAClient(c.t, shortLease, c.jobManagers...)
	repeat(50*time.Millisecond, func() error { return b.reorganize(c.t.Context(), client) })
	for _, n := range c.jobManagers {
		client := newHAClient(c.t, haPatience, n)
		repeat(150*time.Millisecond, func() error { return b.audit(ctx, client) })
	}
	return func() { cancel(); running.Wait() }
}

// deal strikes and heals. As the old leader comes back, it is asked what only a present one can know.
func (c *haCluster) deal(b *bank, leader *node, blows []blow) {
	witness := newHAClient(c.t, haPatience, leader)
	defer witness.close()
	_ = witness.connect(c.t.Context()) // If this fails, the audit tries again.

	slices.SortFunc(blows, func(a, b blow) int { return cmp.Compare(a.length, b.length) })
	began, heals := time.Now(), make([]func(), len(blows))
	for i, blow := range blows {
		target := leader
		if blow.worker >= 0 {
			target = c.workers[blow.worker]
		}
		c.t.Logf("%s %s: %s for %v (lasting %t)",
			began.Format("15:04:05.000"), target.name, blow.name, blow.length.Round(time.Millisecond), blow.lasting)
		heals[i] = blow.strike(target)
	}
	var lasting []func()
	sound := c.jobManagers
	for i, blow := range blows {
		time.Sleep(time.Until(began.Add(blow.length)))
		if !blow.lasting {
			heals[i]()
		} else if lasting = append(lasting, heals[i]); blow.worker < 0 {
			sound = []*node{c.other(leader)}
		}
	}
	if len(lasting) > 0 {
		c.awaitProgress(b, sound...)
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		if err := b.auditAccounts(c.t.Context(), witness); !passing(err) {
			c.t.Errorf("asking the old leader: %v", err)
		}
	})
	for _, heal := range lasting {
		heal()
	}
}

// awaitProgress returns once both kinds of write work, and every query has caught up with them.
func (c *haCluster) awaitProgress(b *bank, jobManagers ...*node) {
	const some = 20
	version, transfers := b.version.Load(), b.transfers.Load()
	keepTrying(c.t, "waiting for writes", func() error {
		if b.version.Load() == version || b.transfers.Load() < transfers+some {
			return errors.New("too few are acknowledged")
		}
		return nil
	})
	client := newHAClient(c.t, haPatience, jobManagers...)
	defer client.close()
	b.flush(client)
}
