package live

// isOurs is always true: a console has no background jobs.
func (Terminal) isOurs() bool { return true }
