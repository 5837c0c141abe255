package sandbox

import (
	"fmt"
	"strings"
)

// seatbeltArgs returns the arguments of sandbox-exec, in whose profile the later rule wins. Paths go
// as parameters, so none needs quoting. All else stays allowed, since a login needs the system's services.
func (p *Policy) seatbeltArgs() []string {
	var args []string
	profile := []string{"(version 1)", "(allow default)"}
	for i, r := range p.rules() {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.path))
		verdict := map[right]string{write: "allow file-write*", read: "deny file-write*", none: "deny file-read* file-write*"}[r.right]
		profile = append(profile, fmt.Sprintf(`(%s (subpath (param "P%d")))`, verdict, i))
	}
	return append(args, "-p", strings.Join(profile, ""))
}
