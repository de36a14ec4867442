// Package web puts TLS and a login in front of any handler, and lets the status command through.
package web

import (
	"net"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
)

// Settings are a web configuration file, and the certificates that it names.
type Settings struct {
	config.Web
	// certificates is nil without TLS.
	certificates *certificates
}

// Load reads a web configuration file. With no file, there is no TLS and no login. Every error is a *config.Error.
func Load(file string) (*Settings, error) {
	if file == "" {
		return &Settings{}, nil
	}
	web, err := config.LoadWeb(file)
	if err != nil {
		return nil, err
	}
	settings := &Settings{Web: web}
	if web.TLS.CertFile != "" {
		settings.certificates = &certificates{files: web.TLS}
		if err := settings.certificates.refresh(); err != nil {
			return nil, &config.Error{File: file, Cause: err}
		}
	}
	return settings, nil
}

func (s *Settings) hasTLS() bool { return s.certificates != nil }

// Scheme is http or https.
func (s *Settings) Scheme() string {
	if s.hasTLS() {
		return "https"
	}
	return "http"
}

// HasLogin reports whether a client needs a password or a certificate.
func (s *Settings) HasLogin() bool { return len(s.Users) > 0 || s.TLS.NeedsClientCert() }

// Warning is a set-up that works, and is unwise.
type Warning struct{ Problem, Fix string }

// Warnings are those of listening on an address with these settings.
func (s *Settings) Warnings(address string) (warnings []Warning) {
	switch {
	case isLoopback(address):
	case !s.HasLogin():
		warnings = append(warnings, Warning{
			"whoever can reach " + address + " can read the tables' names and state, since there is no login",
			"set web-config-file to a file with basic_auth_users, as in docs/reference/console.md, or listen on 127.0.0.1",
		})
	case !s.hasTLS():
		warnings = append(warnings, Warning{
			"passwords reach " + address + " unencrypted, since there is no TLS",
			"add tls_server_config to the web-config-file, as in docs/reference/console.md, or listen on 127.0.0.1",
		})
	}
	if !s.hasTLS() {
		return warnings
	}
	if end := s.certificates.current.Load().Certificates[0].Leaf.NotAfter; time.Now().After(end) {
		warnings = append(warnings, Warning{
			"the certificate in " + s.TLS.CertFile + " expired on " + end.Format(time.DateOnly),
			"renew it; that needs no restart",
		})
	}
	return warnings
}

// isLoopback looks no name up: any but localhost may lead elsewhere.
func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // The config has checked it.
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
