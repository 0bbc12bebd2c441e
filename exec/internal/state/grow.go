package state

// grow doubles, where append would add a quarter and copy a large table five times as often.
func grow[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return append(make([]T, 0, len(s)+max(more, len(s))), s...)
}

// Reach extends a slice, which has never been cut short, with zeros until it holds an ID.
func Reach[T any](s []T, id ID) []T {
	if int(id) < len(s) {
		return s
	}
	return grow(s, int(id)+1-len(s))[:id+1]
}
