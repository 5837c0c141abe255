package awake

// Stay has nothing to do here: no signal suspends a process, or kills it over a closed pipe.
func Stay(func()) {}
