package tabletest

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
)

// Secrets are what nothing may show of an encrypted table, by each of their spellings.
type Secrets map[string]string

// SecretsOf returns the plain keys that some writers have made, and the values of their rows, which manifests hold as bounds.
func SecretsOf(writers ...*Table) Secrets {
	secrets := Secrets{}
	for _, t := range writers {
		for _, key := range t.secrets {
			secrets.add(fmt.Sprintf("the key %x", key), key)
		}
		for _, row := range t.Rows() {
			secrets.add("the value "+row.Value, []byte(row.Value))
		}
	}
	return secrets
}

func (s Secrets) add(name string, secret []byte) {
	s[string(secret)], s[hex.EncodeToString(secret)] = name, name
	// Within longer base64, the text depends on where the secret starts, and its two ends on what is beside it.
	for shift := range 3 {
		whole := secret[shift:]
		whole = whole[:len(whole)/3*3]
		s[base64.StdEncoding.EncodeToString(whole)], s[base64.URLEncoding.EncodeToString(whole)] = name, name
	}
}

// FindIn names a secret that data holds, or returns nothing.
func (s Secrets) FindIn(data []byte) string {
	for spelling, name := range s {
		if bytes.Contains(data, []byte(spelling)) {
			return name
		}
	}
	return ""
}
