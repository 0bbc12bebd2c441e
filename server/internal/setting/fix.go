package setting

// Fix gives this session its own value of a setting that clients cannot change.
func (v *Values) Fix(name, value string) {
	if d, err := find(name); err == nil {
		v.initial[d.name] = value
		v.store(d, value)
	}
}
