package link

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzMembersAgreeWithPackageJSON(f *testing.F) {
	f.Add(`{ "a" : [1,{"b":"]\\"}] ,"c":-1.5e3 ,"d":"\"}","e":null}`)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, text string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		got := map[string][]byte{}
		for name, value := range Members(bytes.TrimSpace([]byte(text))) {
			var decoded string
			if err := json.Unmarshal([]byte(`"`+string(name)+`"`), &decoded); err != nil {
				t.Fatal(err)
			}
			got[decoded] = value
		}
		for name, value := range want {
			if !bytes.Equal(got[name], value) || len(got) != len(want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
