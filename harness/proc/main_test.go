package proc

import (
	"os"
	"testing"

	"go.uber.org/goleak"
)

// roles are the programs that the test binary becomes when ROLE names one.
var roles = map[string]func(){}

func TestMain(m *testing.M) {
	if role, ok := roles[os.Getenv("ROLE")]; ok {
		role()
		os.Exit(0)
	}
	goleak.VerifyTestMain(m)
}
