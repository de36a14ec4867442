package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Web is the part of Prometheus's web configuration file that icemirror honours.
type Web struct {
	TLS WebTLS `yaml:"tls_server_config"`
	// Users holds a bcrypt hash for each name.
	Users map[string]string `yaml:"basic_auth_users"`
}

// WebTLS has absolute paths. Without a CertFile there is no TLS.
type WebTLS struct {
	CertFile       string   `yaml:"cert_file"`
	KeyFile        string   `yaml:"key_file"`
	MinVersion     string   `yaml:"min_version"`
	ClientAuthType string   `yaml:"client_auth_type"`
	ClientCAFile   string   `yaml:"client_ca_file"`
	ClientSANs     []string `yaml:"client_allowed_sans"`
}

// The values of client_auth_type. The others of Prometheus accept any certificate.
const (
	noClientCert       = "NoClientCert"
	optionalClientCert = "VerifyClientCertIfGiven"
	requiredClientCert = "RequireAndVerifyClientCert"
)

var (
	tlsVersions = map[string]uint16{
		"": tls.VersionTLS12, "TLS10": tls.VersionTLS10, "TLS11": tls.VersionTLS11, "TLS12": tls.VersionTLS12, "TLS13": tls.VersionTLS13,
	}
	bcryptHash = regexp.MustCompile(`^\$2[abxy]\$(?:0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{53}$`)

	// unsupportedWebKeys says what to do about each.
	unsupportedWebKeys = map[string]string{
		"cert":                        "use cert_file",
		"key":                         "use key_file",
		"client_ca":                   "use client_ca_file",
		"max_version":                 "remove it; the highest is TLS13",
		"cipher_suites":               "remove it; min_version: TLS13 leaves only modern ones",
		"prefer_server_cipher_suites": "remove it",
		"curve_preferences":           "remove it",
		"http_server_config":          "remove it; icemirror speaks HTTP/1.1, and sets its own headers",
		"rate_limit":                  "remove it; failed logins are always slowed down",
	}
)

// LowestVersion is MinVersion as crypto/tls numbers it.
func (t WebTLS) LowestVersion() uint16 { return tlsVersions[t.MinVersion] }

// NeedsClientCert reports whether a client without a certificate is refused.
func (t WebTLS) NeedsClientCert() bool { return t.ClientAuthType == requiredClientCert }

// LoadWeb reads the file that web-config-file names, but not the files that it names in turn. Every error is an *Error.
func LoadWeb(path string) (Web, error) {
	l := newLoader(path, needWeb)
	var web Web
	if err := l.readWeb(&web); err != nil {
		return Web{}, l.located(err)
	}
	return web, nil
}

func (l *loader) readWeb(web *Web) error {
	data, err := os.ReadFile(l.file)
	if err != nil {
		return fmt.Errorf("cannot read the web-config-file: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if err := l.fill(data, web); err != nil && !errors.Is(err, errEmpty) {
		return err
	}
	if err := cmp.Or(l.checkTLS(&web.TLS), l.checkUsers(web.Users)); err != nil {
		return err
	}
	// A file that was emptied by mistake must not take the login away.
	if web.TLS.CertFile == "" && len(web.Users) == 0 {
		return errors.New("the file sets neither tls_server_config nor basic_auth_users; " +
			"add one, or remove web-config-file from the config")
	}
	return nil
}

func (l *loader) checkTLS(t *WebTLS) error {
	const section = "tls_server_config."
	checksClients := t.ClientAuthType == optionalClientCert || t.ClientAuthType == requiredClientCert
	switch {
	case t.CertFile == "" && t.KeyFile+t.MinVersion+t.ClientAuthType+t.ClientCAFile != "":
		return l.fault(section+"cert_file", "is missing")
	case t.KeyFile == "" && t.CertFile != "":
		return l.fault(section+"key_file", "is missing")
	case strings.Contains(t.CertFile+t.KeyFile+t.ClientCAFile, "-----BEGIN"):
		return l.fault("tls_server_config", "takes the names of files, and not their content")
	case t.LowestVersion() == 0:
		return l.fault(section+"min_version", "must be TLS13, TLS12, TLS11 or TLS10")
	case !checksClients && t.ClientAuthType != "" && t.ClientAuthType != noClientCert:
		return l.fault(section+"client_auth_type", "must be %s, %s or %s", requiredClientCert, optionalClientCert, noClientCert)
	case checksClients && t.ClientCAFile == "":
		return l.fault(section+"client_ca_file", "is missing, and client_auth_type needs it")
	case !checksClients && t.ClientCAFile != "":
		return l.fault(section+"client_ca_file", "has no effect; add client_auth_type: %s", requiredClientCert)
	case t.ClientSANs != nil && (len(t.ClientSANs) == 0 || !t.NeedsClientCert()):
		return l.fault(section+"client_allowed_sans", "needs at least one name, and client_auth_type: %s", requiredClientCert)
	}
	return cmp.Or(
		l.resolve(section+"cert_file", &t.CertFile, l.localPath),
		l.resolve(section+"key_file", &t.KeyFile, l.localPath),
		l.resolve(section+"client_ca_file", &t.ClientCAFile, l.localPath),
	)
}

func (l *loader) checkUsers(users map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(users)) {
		line := l.lines["basic_auth_users."+name]
		if name == "" || strings.Contains(name, ":") {
			return l.errorAt(line, "a user's name cannot be empty or hold a colon; write NAME: HASH, with a space after the colon")
		}
		users[name] = strings.TrimSpace(users[name])
		if !bcryptHash.MatchString(users[name]) {
			return l.errorAt(line, "the password of %q is not a bcrypt hash; `htpasswd -nBC 10 NAME` prints one after the colon", name)
		}
	}
	return nil
}
