package pi

import (
	"encoding/json"
	"fmt"
	"strconv"

	"example.com/runhost/harness/internal/link"
)

// uiRequest serves the dialogs of the host's extension, and declines those of any other.
func (s *session) uiRequest(line []byte) {
	id, title := link.Text(line, "id"), link.Text(line, "title")
	switch method := link.Text(line, "method"); {
	case method == "setStatus":
		s.status(link.Text(line, "statusKey"), link.Text(line, "statusText"))
	case method == "input" && title == "runhost-gate":
		s.reachGate(dialog{id, gate(link.Text(line, "placeholder"))})
	case method == "input" && title == "runhost-tool":
		s.callTool(id, []byte(link.Text(line, "placeholder")))
	case method == "input", method == "select", method == "confirm", method == "editor":
		s.sink.Notice(fmt.Sprintf("declined a question from one of Pi's extensions: %q", title))
		s.send(object{"type": "extension_ui_response", "id": id, "cancelled": true})
	}
}

// status takes what the extension reports without asking.
func (s *session) status(key, text string) {
	switch key {
	case "runhost-catalog":
		if found := new(catalog); json.Unmarshal([]byte(text), found) == nil {
			s.catalog.Store(found)
		}
	case "runhost-denied":
		s.sink.Notice("Pi was denied permission to use " + text)
	case "runhost-status":
		s.update(func(t *turn) { t.status, _ = strconv.Atoi(text) })
	}
}

// reply answers a dialog of the extension.
func (s *session) reply(id string, value any) {
	text, _ := json.Marshal(value) // the adapter's own types, and JSON that it made
	s.send(object{"type": "extension_ui_response", "id": id, "value": string(text)})
}
