package command_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"example.com/runhost/harness/harnesstest"
)

// fakeAgent takes a server's URL and a file for its history, and reports each request in a marker.
func fakeAgent() int {
	url, file := os.Args[1], os.Args[2]
	history, _ := os.ReadFile(file)
	latest, _ := io.ReadAll(os.Stdin)
	for {
		reply, err := harnesstest.Ask(url, string(history), string(latest))
		if err != nil || reply.Status != 0 {
			return 1
		}
		history = fmt.Appendf(history, "%s\n%s\n", latest, reply.Text)
		usage, _ := json.Marshal(reply.Usage)
		fmt.Printf("CONTRACTOR_USAGE {\"usage\":%s}\n", usage)
		if reply.Shell == "" {
			fmt.Println(reply.Text)
			if os.WriteFile(file, history, 0o600) != nil {
				return 1
			}
			return 0
		}
		latest, _ = exec.Command("sh", "-c", reply.Shell).CombinedOutput()
	}
}
