//go:build unix

package main

import (
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"example.com/runhost/harness/harnesstest"
)

// siteWithoutServer points at a listener that fails the test if anything connects.
func siteWithoutServer(t *testing.T) *site {
	t.Parallel()
	listener, port := listen(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			t.Error("the command went as far as the server")
			conn.Close()
		}
	}()
	return siteOn(t, &server{port: port})
}

func listen(t *testing.T) (net.Listener, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return listener, port
}

func TestAWorkerWithNoReadyAgentSaysWhyAndTakesNoJobs(t *testing.T) {
	s := siteWithoutServer(t)
	rows := s.WriteFile("rows.yml", "- {id: mine, config: {command: absent-agent}}")
	wantText(t, s.want(exitFailure, "worker", "--executors", rows), "no agent is ready", "codex: ", "mine: absent-agent")
}

func TestTheWholeFileIsCheckedFirst(t *testing.T) {
	s := siteWithoutServer(t)
	s.WriteFile("jobs.jsonl", `{"repo": "/srv/a"}`+"\n\n"+`{"repo": "/srv/a", "budgit": 1}`+"\n"+`{"repo": "/srv/a", "command": "sh"}`)
	wantText(t, s.want(exitUsage, s.submission()...), "nothing was submitted", `jobs.jsonl:3: unknown key "budgit"`, "jobs.jsonl:4: command:")
	s.WriteFile("jobs.jsonl", "\xff\xfe"+strings.Join(strings.Split(`{"repo": "/srv/a"}`+"\r\n", ""), "\x00")+"\x00")
	wantText(t, s.want(0, s.submission("--dry-run")...), "1 job, with hard limits of $1.10")
}

func TestMistakesOnTheCommandLineNameTheirMend(t *testing.T) {
	s := siteWithoutServer(t)
	for args, want := range map[string]string{
		"submit jobs.jsonl":                            "--batch is missing",
		"submit jobs.jsonl --batch ../x":               "--batch: use 1 to 100",
		"submit jobs.jsonl --batch b --total-budget 0": "no job could start",
		"submit jobs.jsonl --batch b --env-file .env":  "unknown flag",
		"worker --concurrency 0":                       "1 or more",
		"stop ../x":                                    "not a batch's id",
		"fetch b":                                      "--out is missing",
		"stauts b":                                     `did you mean "status"`,
	} {
		wantText(t, s.want(exitUsage, strings.Fields(args)...), want)
	}
	wantText(t, s.want(exitUsage, "stop", "b", ""), "name is empty")
}

func TestTheConnectionFollowsTemporalsVariables(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil) // only for its certificate
	defer certified.Close()
	seen := make(chan metadata.MD, 1)
	front := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: certified.TLS.Certificates})),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			if method, _ := grpc.MethodFromServerStream(stream); strings.HasSuffix(method, "/DescribeWorkflowExecution") {
				headers, _ := metadata.FromIncomingContext(stream.Context())
				seen <- headers
				return status.Error(codes.PermissionDenied, "no entry")
			}
			return status.Error(codes.Unimplemented, "unknown method GetSystemInfo")
		}))
	listener, port := listen(t)
	go front.Serve(listener) //nolint:errcheck // it ends with Stop
	defer front.Stop()

	s := siteOn(t, &server{port: port})
	s.Setenv("TEMPORAL_NAMESPACE", "harbour")
	s.Setenv("TEMPORAL_API_KEY", "made-up-api-key")
	s.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", s.WriteFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}))))
	wantText(t, s.want(exitFailure, "status", "b"), "no entry")
	if t.Failed() {
		return
	}
	headers := harnesstest.Receive(t, "a request over TLS", seen)
	wantText(t, strings.Join(append(headers.Get("authorization"), headers.Get("temporal-namespace")...), " "), "Bearer made-up-api-key harbour")
}
