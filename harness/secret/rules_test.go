package secret_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"example.com/runhost/harness/secret"
)

func wantMasked(t *testing.T, m *secret.Masker, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if want == "" {
			want = text
		}
		if got := m.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWordsPathsAndSettingsStayUsable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := secret.Given([]string{
		"DB=postgres://app:postgres@db/app", "POSTGRES_PASSWORD=postgres", "MAIL_PASSWORD=sunshine", "KEYCLOAK_REALM=shop-staging",
		"APP_CREDENTIALS=" + dir + "/key.json", "TLS_KEY_FILE=certs/server.key", "AWS_SECRET=/madeup/0123456789ab",
	})
	wantMasked(t, m, map[string]string{
		"db/postgres.py sunshine.css shop-staging certs/server.key " + dir + "/key.json": "",

		"postgres://app:postgres@db/app": "postgres://app:[masked]@db/app",
		"POSTGRES_PASSWORD=postgres":     "POSTGRES_PASSWORD=[masked]",
		`{\"MAIL_PASSWORD\":\"sunshine"`: `{\"MAIL_PASSWORD\":\"[masked]"`,
		"/madeup/0123456789ab":           "[masked]",
	})
	names, err := m.Find(strings.NewReader("postgres://app:postgres@ci POSTGRES_PASSWORD=postgres MAIL_PASSWORD=sunshine"))
	if err != nil || !slices.Equal(names, []string{"MAIL_PASSWORD"}) {
		t.Errorf("found %q and %v, want no default", names, err)
	}
}

func TestAGivenValueThatLooksLikeAKeyIsASecretUnderAnyName(t *testing.T) {
	t.Parallel()
	env := []string{"GITHUB_PAT=made-up-pat", "DEPLOY=madeup0123456789", "MODE=production-eu", "PEM=-BEGIN-\nmadeup1111111111\nmadeup2222222222\n-END-"}
	wantMasked(t, secret.Given(env), map[string]string{
		"made-up-pat madeup0123456789 production-eu":     "[masked] [masked] production-eu",
		"+-BEGIN-\n+madeup1111111111\n+madeup2222222222": "+-BEGIN-\n+[masked]\n+[masked]",
	})
	wantMasked(t, secret.New(env), map[string]string{"made-up-pat madeup0123456789": "[masked] madeup0123456789"})
}

func TestAnEnvFileIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	const text = "A_KEY=made-up-1 # live\nset -a\nMSG=\"fix \"quoted\" thing\"\nexport B_KEY = 'made up 2'\n# OLD_KEY=made-up-3\n" +
		"C_KEY=\"made\\nup-4\"\nD_KEY=${OTHER_KEY}\nMODE=production\nE_KEY=“made-up-5”\nF_KEY=made-up-6"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), string(wide), text + "\n# caf\xe9"} {
		wantMasked(t, secret.FromEnvFile(".env", []byte(content)), map[string]string{
			"made-up-1,made up 2,made-up-3,made\nup-4,made\\nup-4,made-up-5,made-up-6,": strings.Repeat("[masked],", 7),
			"${OTHER_KEY} production live":                                              "",
		})
	}
	wantMasked(t, secret.FromEnvFile("web/.env.example", []byte("A_KEY=your-key-here\nB_KEY=madeup0123456789")),
		map[string]string{"your-key-here madeup0123456789": "your-key-here [masked]"})
}

func FuzzFromEnvFile(f *testing.F) {
	f.Add("A_KEY=\"made\nup-key\" # c\nB=x://a:b@c?token=made-up-token")
	f.Fuzz(func(_ *testing.T, text string) { secret.FromEnvFile(".env", []byte(text)).Text(text) })
}

func TestEveryPlaceOfATokenInGitsSettings(t *testing.T) {
	t.Parallel()
	const token = "madeup0123456789"
	for _, setting := range [][2]string{
		{"remote.origin.url", "https://me:" + token + "@git.invalid/a"},
		{"remote.origin.pushurl", "https://" + token + "@git.invalid/a"},
		{"remote.origin.url", "https://" + token + ":x-oauth-basic@git.invalid/a"},
		{"remote.origin.url", "https://git.invalid/a?private_token=" + token},
		{"url.https://me:" + token + "@git.invalid/.insteadof", "https://git.invalid/"},
		{"http.https://git.invalid/.extraheader", "AUTHORIZATION: basic " + token},
	} {
		m := secret.FromGitSetting(setting[0], setting[1])
		wantMasked(t, m, map[string]string{token + " me git.invalid x-oauth-basic": "[masked] me git.invalid x-oauth-basic"})
		if names, _ := m.Find(strings.NewReader(token)); len(names) != 1 || strings.Contains(names[0], token) {
			t.Errorf("%q is called %q", setting, names)
		}
	}
}
