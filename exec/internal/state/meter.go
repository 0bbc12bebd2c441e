package state

// A Meter adds up the memory of an ad-hoc statement, which has no Store. A nil Meter counts nothing.
type Meter struct{ parts []func() int }

// Watch counts whatever bytes returns.
func (m *Meter) Watch(bytes func() int) {
	if m != nil {
		m.parts = append(m.parts, bytes)
	}
}

// Table returns a table that is counted.
func (m *Meter) Table(stride int) *Table {
	t := NewTable(stride)
	m.Watch(t.bytes)
	return t
}

// Bytes returns the sum.
func (m *Meter) Bytes() (bytes int64) {
	for _, part := range m.parts {
		bytes += int64(part())
	}
	return bytes
}
