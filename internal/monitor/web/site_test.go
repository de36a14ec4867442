package web

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/icemirror/icemirror/internal/config"
)

const (
	withTLS     = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"
	withClients = withTLS + "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n"
	tableName   = "sales.orders"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hashOf(t *testing.T, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	must(t, err)
	return string(hash)
}

func withUser(t *testing.T, name, password string) string {
	return fmt.Sprintf("basic_auth_users:\n  %s: %s\n", name, hashOf(t, password))
}

// issue makes an authority's certificate if it is given none.
func issue(t *testing.T, authority *tls.Certificate, name string, life time.Duration) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: authority == nil, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(life),
	}
	authority = cmp.Or(authority, &tls.Certificate{Leaf: template, PrivateKey: key})
	encoded, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(encoded)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}
}

// site is a server whose every route, the probes too, names a table.
type site struct {
	*Server
	t      *testing.T
	folder string
	cfg    *config.Config
	ca     *tls.Certificate
}

func newSite(t *testing.T, webFile string) *site {
	s := &site{t: t, folder: t.TempDir(), ca: issue(t, nil, "ca", 24*time.Hour)}
	s.save("ca", s.ca)
	s.save("server", issue(t, s.ca, "dr.test", 24*time.Hour))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.cfg = &config.Config{Listen: listener.Addr().String(), State: filepath.Join(s.folder, "state.db")}
	s.Server = NewServer(s.cfg, s.load(webFile), func() *slog.Logger { return slog.New(slog.DiscardHandler) })
	served := make(chan error, 1)
	go func() {
		served <- s.Serve(t.Context(), listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz" {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprintf(w, "%q", tableName)
		}))
	}()
	t.Cleanup(func() { must(t, <-served) })
	return s
}

func (s *site) write(name, content string) string {
	path := filepath.Join(s.folder, name)
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// save writes as Notepad does.
func (s *site) save(name string, certificate *tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(s.t, err)
	for end, block := range map[string]*pem.Block{
		".crt": {Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}, ".key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		s.write(name+end, "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	}
}

func (s *site) load(webFile string) *Settings {
	s.t.Helper()
	if webFile != "" {
		webFile = s.write("web.yml", webFile)
	}
	settings, err := Load(webFile)
	must(s.t, err)
	return settings
}

// visitor keeps its connection open, as browsers and Prometheus do.
type visitor struct {
	*site
	client         *http.Client
	secure         *tls.Config
	scheme         string
	name, password string
}

func (s *site) visitor(name, password string) *visitor {
	secure := &tls.Config{ServerName: "dr.test", RootCAs: x509.NewCertPool()}
	secure.RootCAs.AddCert(s.ca.Leaf)
	return &visitor{s, &http.Client{Transport: &http.Transport{TLSClientConfig: secure}}, secure, s.settings.Load().Scheme(), name, password}
}

func (s *site) holder(certificate *tls.Certificate) *visitor {
	v := s.visitor("", "")
	v.secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	return v
}

func (v *visitor) get(route string) (code int, body string, err error) {
	request, err := http.NewRequest(http.MethodGet, v.scheme+"://"+v.cfg.Listen+route, nil)
	must(v.t, err)
	if v.name != "" {
		request.SetBasicAuth(v.name, v.password)
	}
	response, err := v.client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && !strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Basic ") {
		v.t.Error("a browser would not ask for the password")
	}
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// expect also wants the table's name from a route that lets the visitor in, and from no other.
func (v *visitor) expect(route string, want int) {
	v.t.Helper()
	code, body, err := v.get(route)
	if err != nil || code != want || strings.Contains(body, tableName) != (want == http.StatusOK && route != "/healthz") {
		v.t.Errorf("%s as %q: %d %q, %v; want %d", route, v.name, code, body, err, want)
	}
}

func (s *site) askAsStatus() error {
	var name string
	err := GetJSON(s.t.Context(), s.cfg, "/status.json", time.Minute, &name)
	if err == nil && name != tableName {
		s.t.Errorf("status got %q", name)
	}
	return err
}
