package deliver

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/git"
)

// identity is the user as an author and a committer, in git's variables. It is empty if git has not been told who that is.
type identity []string

// identityOf follows git's own order: its variables, the settings of the role, and then those of the user.
func identityOf(settings git.Settings, env []string) (id identity) {
	for _, role := range []string{"author", "committer"} {
		prefix := "GIT_" + strings.ToUpper(role)
		name := cmp.Or(proc.Getenv(env, prefix+"_NAME"), settings.Get(role+".name"), settings.Get("user.name"))
		email := cmp.Or(proc.Getenv(env, prefix+"_EMAIL"), settings.Get(role+".email"), settings.Get("user.email"), proc.Getenv(env, "EMAIL"))
		if name == "" || email == "" {
			return nil
		}
		id = append(id, prefix+"_NAME="+name, prefix+"_EMAIL="+email)
	}
	return id
}

// CheckIdentity refuses settings and an environment under which commits would not have the user's name.
func CheckIdentity(settings git.Settings, env []string) error {
	if identityOf(settings, env) == nil {
		return errors.New("git does not know who you are; set user.name and user.email with git config")
	}
	return nil
}

// claim returns the people of an agent's commit with the user in the agent's place. The author of a
// commit that the agent has only picked stays.
func (id identity) claim(c *commit) []string {
	people := slices.Clone(c.people)
	isPicked := c.person("GIT_AUTHOR_EMAIL") != c.person("GIT_COMMITTER_EMAIL")
	for _, pair := range id {
		if name, _, _ := strings.Cut(pair, "="); !isPicked || strings.HasPrefix(name, "GIT_COMMITTER") {
			people[slices.Index(people, name+"="+c.person(name))] = pair
		}
	}
	return people
}

// person returns the value of one of the variables that tell a commit's author and committer.
func (c *commit) person(name string) string { return proc.Getenv(c.people, name) }
