// Package storetest stands in for S3 on loopback.
package storetest

import (
	"bytes"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	bucket    = "fleet"
	accessKey = "made-up-access-key"
)

// Env returns the made-up credentials that an [S3] wants, and keeps the AWS SDK from looking for others.
func Env() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": "made-up-secret-key", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": "/nonexistent", "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent", "AWS_EC2_METADATA_DISABLED": "true",
	}
}

// S3 is one bucket in memory. It puts, gets, lists and deletes, and has no multipart uploads.
type S3 struct {
	URL string // for CONTRACTOR_STORE; it names the folder "team"

	mu      sync.Mutex
	objects map[string][]byte
}

// NewS3 starts a server that ends with the test.
func NewS3(t testing.TB) *S3 {
	s := &S3{objects: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = "s3://" + bucket + "/team?region=us-east-1&use_path_style=true&endpoint=" + server.URL
	return s
}

// Keys returns the names of all objects, sorted.
func (s *S3) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

func (s *S3) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !strings.Contains(r.Header.Get("Authorization"), accessKey) {
		refuse(w, http.StatusForbidden, "AccessDenied")
		return
	}
	if r.URL.Query().Has("list-type") {
		s.list(w, r.URL.Query().Get("prefix"))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/"+bucket+"/")
	switch content, found := s.objects[key]; {
	case r.Method == http.MethodPut:
		s.objects[key] = body
	case !found:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
	default:
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(content))
	}
}

// list gives only the folders below prefix.
func (s *S3) list(w http.ResponseWriter, prefix string) {
	type folder struct{ Prefix string }
	var result struct {
		XMLName        xml.Name `xml:"ListBucketResult"`
		CommonPrefixes []folder
	}
	for _, key := range s.Keys() {
		if rest, below := strings.CutPrefix(key, prefix); below {
			name, _, _ := strings.Cut(rest, "/")
			result.CommonPrefixes = slices.Compact(append(result.CommonPrefixes, folder{prefix + name + "/"}))
		}
	}
	_ = xml.NewEncoder(w).Encode(result) // the client reports a broken reply
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>") // the client reports a broken reply
}
