package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/gather"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// allowEnv reads one --env of the server's command line.
func (b *bounds) allowEnv(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); !variableName.MatchString(name) {
			return errors.New("give only the name of a variable, and set its value in the server's environment")
		}
		b.passEnv = append(b.passEnv, name)
	}
	return nil
}

// checkEnv refuses a variable that the user has not listed, since a model could otherwise send any of the server's to a provider.
func (s *server) checkEnv(ctx context.Context, request option.Request, caller config.Caller) error {
	asked := slices.DeleteFunc(slices.Clone(request.Env.Value), func(name string) bool { return slices.Contains(s.passEnv, name) })
	if len(asked) == 0 {
		return nil
	}
	configured, err := config.Inventory(ctx, option.Request{EnvFile: request.EnvFile}, caller)
	if err != nil {
		return err
	}
	for _, entry := range asked {
		if !slices.Contains(configured.Launch.Options.PassEnv, entry) {
			name, _, _ := strings.Cut(entry, "=") // what follows may be a secret
			return fmt.Errorf("env: %.60q is not among the names that the user has listed; leave it out, "+
				"or ask the user to add it to env in the project's config, or to start this server with --env NAME", name)
		}
	}
	return nil
}

// aboutRun is the input of a tool that concerns one run.
type aboutRun interface{ which() anyRun }

func (a anyRun) which() anyRun   { return a }
func (n namedRun) which() anyRun { return anyRun(n) }

// secretsFor returns what the reply to a call must not show: the server's secrets, and those of the run that the call names.
func (s *server) secretsFor(ctx context.Context, input any) *secret.Masker {
	mask := gather.Variables(s.env, s.passEnv, nil)
	if about, ok := input.(aboutRun); ok {
		if run, err := s.find(about.which()); err == nil {
			mask.Add(run.Secrets(ctx))
		}
	}
	return mask
}
