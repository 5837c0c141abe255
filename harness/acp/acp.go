// Package acp drives any agent that speaks version 1 of the Agent Client Protocol on its standard streams.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/command"
	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/symptom"
)

const (
	protocolVersion  = 1
	codeAuthRequired = -32000
)

// object is the parameters or the result of a call.
type object = map[string]any

// Harness runs a program as an ACP agent.
type Harness struct{ command.Program }

// Check opens a session and closes it: the protocol has no other way to ask about a login or a model.
func (h Harness) Check(ctx context.Context, req harness.Request) (harness.Readiness, error) {
	req.Resume = ""
	s, ready, err := h.open(ctx, req, link.Discard)
	if err != nil {
		return harness.Readiness{}, err
	}
	return ready, s.Close(ctx)
}

// Open implements [harness.Harness].
func (h Harness) Open(ctx context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	s, ready, err := h.open(ctx, req, sink)
	if err != nil {
		return nil, err
	}
	charged, err := s.openTally(req)
	if err != nil {
		s.abandon(ctx)
		return nil, err
	}
	s.feed.follow(s.id, charged)
	s.link.StartLog()
	identity := harness.Identity{Model: ready.Model, Billing: ready.Billing}
	if s.agent.resumeMethod != "" {
		identity.ID = s.id
	}
	sink.Identify(identity)
	if len(req.Tools) > 0 {
		sink.Notice(s.name + " cannot call the host's tools over ACP, so it works without them")
	}
	return s, nil
}

func (h Harness) open(ctx context.Context, req harness.Request, sink harness.Sink) (*session, harness.Readiness, error) {
	process := h.Process(req, slices.Concat(h.Args, req.Args))
	l, err := link.Start(req, sink, link.CLI{
		Argv: process.Argv, Env: process.Env, Grace: process.Grace, Install: "install it, or correct the row's command",
	})
	if err != nil {
		return nil, harness.Readiness{}, err
	}
	req.Model = cmp.Or(req.Model, h.Model)
	s := newSession(h.Command, l, req, sink)
	model, err := s.handshake(ctx, req)
	if err != nil {
		s.abandon(ctx)
		return nil, harness.Readiness{}, err
	}
	return s, harness.Readiness{Version: s.agent.version, Model: model, Billing: harness.Billing{Billed: true}}, nil
}

// capabilities is what an agent says of itself.
type capabilities struct {
	version      string
	resumeMethod string // empty if it has none
	steers       bool
	logins       []string // the ways to log in, in words
}

// handshake starts or resumes the conversation, and returns its model.
func (s *session) handshake(ctx context.Context, req harness.Request) (model string, err error) {
	if err := s.initialize(ctx); err != nil {
		return "", err
	}
	method, params := "session/new", object{"cwd": req.Dir, "mcpServers": []any{}}
	if req.Resume != "" {
		if method = s.agent.resumeMethod; method == "" {
			return "", harness.Errorf(harness.Agent, "%s cannot resume a session", s.name)
		}
		params["sessionId"] = req.Resume
	}
	state, err := s.call(ctx, method, params)
	if err != nil {
		return "", s.classify(err, harness.Agent)
	}
	if s.id = cmp.Or(req.Resume, state.Get("sessionId").Str); s.id == "" {
		return "", harness.Errorf(harness.Crash, "%s answered %s without a sessionId", s.name, method)
	}
	return s.configure(ctx, req, state)
}

func (s *session) initialize(ctx context.Context) error {
	answer, err := s.call(ctx, "initialize", object{"protocolVersion": protocolVersion, "clientCapabilities": object{}})
	if err != nil {
		return s.classify(err, harness.Crash)
	}
	if version := answer.Get("protocolVersion").Int(); version != protocolVersion {
		return harness.Errorf(harness.Version, "%s speaks version %d of ACP, but version %d is needed", s.name, version, protocolVersion)
	}
	s.agent.version = answer.Get("agentInfo.version").Str
	s.agent.steers = answer.Get("_meta.steering.supported").Bool()
	switch {
	case answer.Get("agentCapabilities.sessionCapabilities.resume").IsObject():
		s.agent.resumeMethod = "session/resume"
	case answer.Get("agentCapabilities.loadSession").Bool():
		s.agent.resumeMethod = "session/load"
	}
	for _, method := range answer.Get("authMethods").Array() {
		s.agent.logins = append(s.agent.logins, cmp.Or(method.Get("description").Str, method.Get("name").Str))
	}
	return nil
}

func (s *session) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	var answer json.RawMessage
	err := s.conn.Call(ctx, method, params, &answer)
	return gjson.ParseBytes(answer), err
}

// classify gives a class to the agent's refusal of a request, and leaves other errors as they are.
// Only a missing login has a code, and not every agent uses it.
func (s *session) classify(err error, otherwise harness.Class) error {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return err
	}
	data := gjson.ParseBytes(refusal.Data)
	detail := cmp.Or(data.Str, data.Get("details").Str, data.Get("message").Str)
	if data.Get("errorName").Str == "APIError" { // OpenCode's word for its provider's failure
		otherwise = harness.Server
	}
	class := symptom.Class(refusal.Message+"\n"+detail, otherwise)
	if refusal.Code == codeAuthRequired {
		class = harness.Auth
	}
	if detail != "" {
		err = fmt.Errorf("%w: %s", err, detail)
	}
	if class == harness.Auth {
		mends := slices.Concat(s.agent.logins, []string{"name the variable of its key in the row's passEnv"})
		err = fmt.Errorf("%w; to log in: %s", err, strings.Join(mends, ", or "))
	}
	return harness.Errorf(class, "%s: %w", s.name, err)
}
