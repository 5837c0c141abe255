package proc

import (
	"slices"
	"testing"

	"example.com/runhost/harness/secret"
)

func TestCommandsSeeOnlyWhatWasNamed(t *testing.T) {
	t.Parallel()
	env := Environment{
		Ambient: []string{
			"PATH=/old", "PATH=/bin", "CLAUDECODE=1", "VENDOR_API_KEY=k", "VENDOR_URL=u",
			"OWN_TOKEN=t", "ASKED=", "ASKED_NOT=1", "RUN=ambient",
		},
		Pass: []string{"ASKED", "MISSING", "VENDOR_*"},
		Set:  []string{"RUN=7"},

		Defaults: []string{"OWN_TOKEN=default", "RUN=default"},
	}
	for name, tc := range map[string][2][]string{
		"agent":   {env.Agent([]string{"OWN_TOKEN"}, []string{"VENDOR_API_*"}), {"ASKED=", "OWN_TOKEN=t", "PATH=/bin", "RUN=7", "VENDOR_URL=u"}},
		"only":    {env.Only([]string{"OWN_*", "RUN"}), {"OWN_TOKEN=t", "RUN=7"}},
		"default": {env.Only(nil), {"OWN_TOKEN=default", "RUN=7"}},
		"nothing": {Environment{}.Only(nil), {}},
	} {
		if got, want := tc[0], tc[1]; got == nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %#v, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{"PATH": "/bin", "RUN": "7", "CLAUDECODE": "1", "ASKED": "", "MISSING": ""} {
		if got, ok := env.Lookup(name); got != want || ok == (name == "MISSING") {
			t.Errorf("Lookup(%s) = %q, %v", name, got, ok)
		}
	}
}

func TestHomeIsTheFirstAbsolutePath(t *testing.T) {
	t.Parallel()
	home, profile := t.TempDir(), t.TempDir()
	for _, tc := range []struct{ home, profile, want string }{
		{home, profile, home},
		{"", profile, profile},
		{"relative", profile, profile},
		{"relative", "", ""},
	} {
		env := Environment{Ambient: []string{"HOME=" + tc.home, "USERPROFILE=" + tc.profile}}
		if got := env.Home(); got != tc.want {
			t.Errorf("Home() of %q = %q, want %q", env.Ambient, got, tc.want)
		}
	}
}

func TestBaseListNamesNoSecret(t *testing.T) {
	t.Parallel()
	const value = "a-long-value"
	for _, name := range baseNames {
		if secret.New([]string{name + "=" + value}).Text(value) != value {
			t.Errorf("%s is named like a secret", name)
		}
	}
}
