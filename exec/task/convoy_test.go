package task

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// leaderAndLaggard returns a member that is at time 200 and waits for another, at 50, to reach 100.
func leaderAndLaggard(t *testing.T) (leader, laggard *member, wakes *int) {
	var c convoy
	wakes = new(int)
	leader, laggard = c.join(func() { *wakes++ }), c.join(func() { t.Error("the slowest was woken") })
	laggard.read(1, 50)
	if leader.read(stretchRows, 100); leader.delay() != 0 {
		t.Fatal("a member waits after its first stretch")
	}
	if leader.read(stretchRows, 200); leader.delay() != patience {
		t.Fatalf("the leader waits %v", leader.delay())
	}
	return leader, laggard, wakes
}

func TestALeaderWaitsForTheSlowestThatHasRows(t *testing.T) {
	for name, release := range map[string]func(*member){
		"catches up": func(m *member) { m.read(1, 100) }, "runs dry": (*member).ranDry, "goes out of reach": func(m *member) { m.read(1, -300) },
	} {
		synctest.Test(t, func(t *testing.T) {
			leader, laggard, wakes := leaderAndLaggard(t)
			if laggard.read(2*stretchRows, 99); leader.delay() == 0 || laggard.delay() != 0 || *wakes != 0 {
				t.Error("the wrong member waits")
			}
			if release(laggard); leader.delay() != 0 || *wakes != 1 {
				t.Errorf("the slowest %s, and the leader waits %v after %d wakes", name, leader.delay(), *wakes)
			}
		})
	}
}

func TestALeaderWaitsOnlyOnceForOneThatHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, laggard, _ := leaderAndLaggard(t)
		time.Sleep(patience)
		for at := int64(300); at < 1000; at += 100 {
			if leader.delay() != 0 {
				t.Fatalf("it still waits at %d", at)
			}
			leader.read(stretchRows, at)
		}
		laggard.read(1, 900)
		leader.read(stretchRows, 1000)
		if leader.read(stretchRows, 1100); leader.delay() == 0 {
			t.Error("it does not wait again once the other has caught up")
		}
	})
}

// Each of two members reads every other file, at the same speed, and the files follow each other in time.
func TestFilesThatFollowEachOtherAreReadSideBySide(t *testing.T) {
	const files, batchRows = 12, 2048
	for _, fileRows := range []int{batchRows, stretchRows, 8 * stretchRows, 100 * stretchRows} {
		var c convoy
		members, read, turns := []*member{c.join(func() {}), c.join(func() {})}, make([]int, 2), 0
		for ; min(read[0], read[1]) < files/2*fileRows; turns++ {
			for i, m := range members {
				if read[i] == files/2*fileRows {
					m.ranDry()
				} else if m.delay() == 0 {
					m.read(batchRows, int64((read[i]/fileRows*2+i)*fileRows+read[i]%fileRows))
					read[i] += batchRows
				}
			}
		}
		if least := files / 2 * fileRows / batchRows; turns > least*5/4 {
			t.Errorf("files of %d rows took %d turns, and need %d", fileRows, turns, least)
		}
	}
}

func TestSomeMemberCanAlwaysRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c convoy
		for range 4 {
			c.join(func() {})
		}
		random, waits := rand.New(rand.NewPCG(1, 2)), 0
		for step := range 10_000 {
			free := slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return m.delay() > 0 })
			if waits += len(c.members) - len(free); len(free) == 0 {
				t.Fatalf("all wait at step %d", step)
			}
			// Times go back and forth, as they do when a subtask has several splits.
			free[random.IntN(len(free))].read(random.IntN(stretchRows), random.Int64N(1000))
		}
		if waits == 0 {
			t.Error("none ever waited")
		}
	})
}
