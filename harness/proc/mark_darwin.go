package proc

// setMark does nothing, since this system passes on no [Launcher.Mark].
func setMark(uint32) {}
