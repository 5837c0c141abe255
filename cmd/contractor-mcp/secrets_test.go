//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestACallMayNameOnlyTheVariablesThatTheUserHasListed(t *testing.T) {
	d := newDesk(t)
	d.Setenv("AWS_SECRET_ACCESS_KEY", "made-up-aws-key")
	d.initConfig(d.repo)
	d.Sh(d.repo, `echo '{"env": ["IN_CONFIG"]}' >.contractor/contractor.config.json`)
	c := d.connect("--env", "ON_THE_LINE")
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_*", "ON_THE_LINE,AWS_SECRET_ACCESS_KEY"} {
		c.refuses("run", job("worker", args{"env": []string{name}}), "--env NAME")
		c.refuses("validate", args{"env": []string{name}}, "--env NAME")
	}
	d.wantRuns(0)
	c.call("run", job("worker", args{"env": []string{"IN_CONFIG", "ON_THE_LINE"}, "dry_run": true}))
}

func TestNoReplyShowsASecret(t *testing.T) {
	d := newDesk(t)
	without := d.connect()
	d.Setenv("DEPLOY", "madeup0000000001")
	d.Sh(d.repo, `echo .env >.gitignore; printf 'PEM_KEY="-BEGIN-\nmadeup0000000002\nmadeup0000000003\n-END-"\n' >.env`)
	c := d.connect("--env", "DEPLOY")
	id := c.finish(`echo "$DEPLOY" >"a-$DEPLOY"; cat .env >copy; printf '\0%s' "$DEPLOY" >binary; worker`,
		args{"env": []string{"DEPLOY"}, "include": []string{".env"}, "task": "Use madeup0000000001."})
	for tool, arguments := range map[string]args{"diff": nil, "report": nil, "status": nil, "list": nil, "apply": {"run_id": id, "check": true}} {
		if reply := c.call(tool, arguments).Raw; strings.Contains(reply, "madeup") || strings.Contains(reply, "literal ") {
			t.Errorf("%s gave %s", tool, reply)
		}
	}
	wantText(t, c.call("diff", nil).Get("text"), "+line 1")
	c.refuses("apply", args{"run_id": id, "branch": "work"}, "a-[masked] holds the value of DEPLOY")

	without.refuses("diff", nil, "holds the value of DEPLOY, which this process lacks")
	if reply := without.call("diff", args{"stat": true}).Raw; strings.Contains(reply, "madeup") {
		t.Errorf("a server without the variable gave %s", reply)
	}
}
