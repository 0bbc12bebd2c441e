package gauge

// A Probe measures one operator of a subtask.
type Probe struct {
	gauge    *Gauge
	operator *Operator
	// holdsNoRows reports that the operator has dealt with a batch when it returns.
	holdsNoRows bool
	// firstClose is the least watermark that any of its rows has been seen to wait for.
	firstClose int64
}

// Enter begins a call of the operator, which hands rows, or none, to one of its inputs. It returns what Leave takes.
func (p *Probe) Enter(input, rows int) Activity {
	p.gauge.mu.Lock()
	defer p.gauge.mu.Unlock()
	outer := p.gauge.turnTo(Activity{working, p.operator})
	p.operator.Total.RowsIn += int64(rows)
	p.operator.Inputs[input] += int64(rows)
	return outer
}

// Leave ends a call.
func (p *Probe) Leave(outer Activity, standing Standing) {
	p.gauge.mu.Lock()
	defer p.gauge.mu.Unlock()
	p.gauge.turnTo(outer)
	if p.operator.Standing = standing; p.holdsNoRows {
		copy(p.operator.Settled, p.operator.Inputs)
	}
}

// Emitted counts the rows of a batch.
func (p *Probe) Emitted(rows int) {
	p.gauge.mu.Lock()
	defer p.gauge.mu.Unlock()
	p.operator.Total.RowsOut += int64(rows)
}

// Blocked begins a wait for another task to take the operator's rows, and returns what to Resume afterwards.
func (p *Probe) Blocked() Activity { return p.gauge.Resume(Activity{sending, p.operator}) }

// Resume is that of the Gauge.
func (p *Probe) Resume(next Activity) { p.gauge.Resume(next) }

// Flushed says that the operator has been flushed for a barrier, and what it still holds back for the watermark.
func (p *Probe) Flushed(held, nextClose int64) {
	p.gauge.mu.Lock()
	defer p.gauge.mu.Unlock()
	op := p.operator
	copy(op.Settled, op.Inputs)
	if op.Held, op.NextClose = held, nextClose; held > 0 {
		p.firstClose = min(p.firstClose, nextClose)
	}
	op.Released = op.Released || op.Inputs[0] > 0 && (held == 0 || op.Watermark >= p.firstClose)
}
