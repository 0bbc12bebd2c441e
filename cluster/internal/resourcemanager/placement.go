package resourcemanager

// A Host is one stay of a TaskManager in the cluster. One that is lost and comes back has another Session.
type Host struct {
	ID, Address string
	Session     uint64
}

// A Placement is the slots that a job holds. Both lists have one entry for each slot-sharing group.
type Placement struct {
	Hosts []Host
	// Slots are numbered within their hosts.
	Slots []int
}

// Usage is a TaskManager and how many of its slots jobs hold.
type Usage struct {
	TaskManager
	Used int
}

func (u Usage) hasRoom() bool { return !u.Leaving && (u.Slots == 0 || u.Used < u.Slots) }

// emptierThan compares the shares of their slots that are in use. Slots on demand are never short.
func (u Usage) emptierThan(other Usage) bool {
	if u.Slots == 0 || other.Slots == 0 {
		return u.Slots == 0 && (other.Slots != 0 || u.Used < other.Used)
	}
	return u.Used*other.Slots < other.Used*u.Slots
}

// Usage lists the TaskManagers in the order in which they registered.
func (p *Pool) Usage() []Usage {
	used := map[Host]int{}
	for _, c := range p.claims {
		for _, host := range c.held.Hosts {
			used[host]++
		}
	}
	usage := make([]Usage, len(p.taskManagers))
	for i, tm := range p.taskManagers {
		usage[i] = Usage{tm, used[tm.Host]}
	}
	return usage
}

// free counts the fixed slots that could be offered.
func (p *Pool) free() int {
	free := 0
	for _, usage := range p.Usage() {
		if usage.Slots > 0 && !usage.Leaving {
			free += usage.Slots - usage.Used
		}
	}
	return free
}

// Lacking returns how many more slots would let every waiting job start.
func (p *Pool) Lacking() int {
	need := 0
	for _, c := range p.claims {
		if c.waiting() {
			need += c.need
		}
	}
	return max(need-p.free(), 0)
}

// place takes each slot from the emptiest TaskManager, which spreads a job out. It takes none if there are too few.
func (p *Pool) place(need int) Placement {
	type slot struct {
		host  Host
		index int
	}
	taken := map[slot]bool{}
	for _, c := range p.claims {
		for group, host := range c.held.Hosts {
			taken[slot{host, c.held.Slots[group]}] = true
		}
	}
	var placement Placement
	for usage := p.Usage(); len(placement.Slots) < need; {
		var best *Usage
		for i, u := range usage {
			if u.hasRoom() && (best == nil || u.emptierThan(*best)) {
				best = &usage[i]
			}
		}
		if best == nil {
			return Placement{}
		}
		lowest := slot{host: best.Host}
		for taken[lowest] {
			lowest.index++
		}
		taken[lowest] = true
		best.Used++
		placement.Hosts, placement.Slots = append(placement.Hosts, best.Host), append(placement.Slots, lowest.index)
	}
	return placement
}
