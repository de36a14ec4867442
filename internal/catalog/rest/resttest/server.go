// Package resttest is an in-process Iceberg REST catalog for tests. It follows
// the specification, and Java's reference server where that leaves a choice.
// A Profile adds the rules of one product.
package resttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
)

// Options say what kind of server to be. The zero value is like Java's.
type Options struct {
	// Profile needs a Warehouse.
	Profile Profile
	// Warehouse is the folder in which the server places what it creates, and to which a profile may confine the rest.
	Warehouse string
	// Lacks lists privileges that the client is not granted in Polaris: TABLE_FULL_METADATA or VIEW_LIST.
	Lacks []string
	// Protected lists tables, as namespace.table, that Lakekeeper neither drops nor overwrites.
	Protected []string
	// ExactClocks takes away the minute by which servers let times go back, so that a quick test meets what a slow recovery would.
	ExactClocks bool
	// Overwrite makes register honour the field, if there is no Profile. Otherwise it is ignored.
	Overwrite bool
	// Without lists the endpoints not to serve, by the end of their path, such as "/register-view".
	Without []string
	// Store holds the metadata files. The default is local disk.
	Store store.Store
	// Credential, as id:secret, makes the server demand an OAuth2 token.
	Credential string
	// TokenSeconds is how long tokens are said to last. Zero says nothing.
	TokenSeconds int
	// PageSize, if set, is the most that one page of a listing holds.
	PageSize int
	// Vend gives the credentials for a load that asks for them.
	Vend func() Vended
	// Intercept sees each request first, and reports whether it has answered it.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// Vended is the part of a load's answer that holds credentials.
type Vended struct {
	Config      map[string]string `json:"config,omitempty"`
	Credentials []Credential      `json:"storage-credentials,omitempty"`
}

// Credential is for the files below a prefix.
type Credential struct {
	Prefix string            `json:"prefix"`
	Config map[string]string `json:"config"`
}

// Server is a running catalog.
type Server struct {
	options   Options
	rules     rules
	url       string
	mux       *http.ServeMux
	endpoints []string

	mu         sync.Mutex
	namespaces map[string]map[string]string // with their properties
	entries    map[key]entry
	token      int // the only valid one
	loseReply  bool
	requests   []string
}

// Start runs a server on loopback until the test ends.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.Store == nil {
		options.Store = local.New()
	}
	s := &Server{options: options, mux: http.NewServeMux(), namespaces: map[string]map[string]string{}, entries: map[key]entry{}}
	s.rules = s.rulesOf(options.Profile)
	if s.rules == nil || options.Profile != "" && options.Warehouse == "" {
		t.Fatalf("the profile %q is unknown, or has no warehouse", options.Profile)
	}
	s.mux.HandleFunc("GET /v1/config", s.config)
	s.mux.HandleFunc("POST /v1/oauth/tokens", s.issueToken)
	s.route("GET /namespaces", s.listNamespaces)
	s.route("POST /namespaces", s.createNamespace)
	s.route("GET /namespaces/{namespace}", s.loadNamespace)
	s.route("DELETE /namespaces/{namespace}", s.dropNamespace)
	s.route("POST /namespaces/{namespace}/properties", s.updateProperties)
	s.route("POST /namespaces/{namespace}/register", tables{s, false}.register)
	s.route("POST /namespaces/{namespace}/register-view", tables{s, true}.register)
	for noun, kind := range map[string]tables{"table": {s, false}, "view": {s, true}} {
		one := fmt.Sprintf(" /namespaces/{namespace}/%ss/{%[1]s}", noun)
		s.route("GET /namespaces/{namespace}/"+noun+"s", kind.list)
		s.route("POST /namespaces/{namespace}/"+noun+"s", kind.create)
		s.route("GET"+one, kind.load)
		s.route("POST"+one, kind.commit)
		s.route("DELETE"+one, kind.drop)
		s.route("POST /"+noun+"s/rename", kind.rename)
	}
	listener := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

// Props returns the catalog properties that lead to the server.
func (s *Server) Props() map[string]string {
	props := map[string]string{"type": "rest", "uri": s.url}
	if s.options.Credential != "" {
		props["credential"] = s.options.Credential
	}
	return props
}

// LoseReply makes the server carry out the next write that succeeds, and hang up.
func (s *Server) LoseReply() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loseReply = true
}

// RevokeToken invalidates the token that was last issued.
func (s *Server) RevokeToken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token++
}

// Requests returns "METHOD URI STATUS" for each request since the last call.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func (s *Server) route(endpoint string, handle func(http.ResponseWriter, *http.Request) error) {
	for _, suffix := range append(s.rules.absent(), s.options.Without...) {
		if strings.HasSuffix(endpoint, suffix) {
			return
		}
	}
	s.endpoints = append(s.endpoints, strings.Replace(endpoint, " ", " /v1/{prefix}", 1))
	s.mux.HandleFunc(strings.Replace(endpoint, " ", " "+s.root(), 1), func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			refuse(w, err)
		}
	})
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if s.options.Intercept != nil && s.options.Intercept(w, r) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := httptest.NewRecorder()
	needsToken := s.options.Credential != "" && r.URL.Path != "/v1/oauth/tokens"
	if needsToken && r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", s.token) {
		refuse(answer, failure{http.StatusUnauthorized, "NotAuthorizedException", "bad token: " + r.Header.Get("Authorization")})
	} else {
		s.mux.ServeHTTP(answer, r)
	}
	s.requests = append(s.requests, fmt.Sprint(r.Method, " ", r.RequestURI, " ", answer.Code))
	if s.loseReply && r.Method != http.MethodGet && r.URL.Path != "/v1/oauth/tokens" && answer.Code < http.StatusMultipleChoices {
		s.loseReply = false
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (s *Server) config(w http.ResponseWriter, _ *http.Request) {
	defaults, overrides := s.rules.configuration()
	config := object{}
	set(config, "defaults", defaults)
	set(config, "overrides", overrides)
	set(config, "endpoints", s.endpoints)
	_ = json.NewEncoder(w).Encode(config)
}

// root is the path that the catalog's endpoints start with.
func (s *Server) root() string {
	defaults, overrides := s.rules.configuration()
	return path.Join("/v1", defaults["prefix"], overrides["prefix"])
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	id, secret, inHeader := r.BasicAuth()
	if !inHeader {
		id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	if id+":"+secret != s.options.Credential || r.FormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, "no client has the secret "+secret)
		return
	}
	s.token++
	fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"bearer","expires_in":%d}`, s.token, s.options.TokenSeconds)
}

type failure struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (f failure) Error() string { return f.Message }

// refuse takes an error that is no failure for a bad request.
func refuse(w http.ResponseWriter, err error) {
	f, ok := errors.AsType[failure](err)
	if !ok {
		f = failure{http.StatusBadRequest, "BadRequestException", err.Error()}
	}
	w.WriteHeader(f.Code)
	_ = json.NewEncoder(w).Encode(map[string]failure{"error": f})
}
