package report

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/icemirror/icemirror/internal/store"
)

const (
	privateBlock = "PRIVATE KEY"
	publicBlock  = "PUBLIC KEY"
)

// ErrKey marks a key file that cannot be used, which is a fault of the config or the command line.
var ErrKey = errors.New("unusable key")

// GenerateKey writes a new private key to path and its public key to path.pub. It overwrites neither.
func GenerateKey(path string) (ed25519.PublicKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	if err := createPEM(path, 0o600, privateBlock, secret); err != nil {
		return nil, err
	}
	if err := createPEM(path+".pub", 0o644, publicBlock, publicDER(public)); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return public, nil
}

func createPEM(path string, mode fs.FileMode, kind string, der []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a key is never overwritten; choose another name", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: kind, Bytes: der}), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// LoadPublicKey reads a PEM PKIX Ed25519 key. Every error is an ErrKey.
func LoadPublicKey(path string) (ed25519.PublicKey, error) {
	return loadKey[ed25519.PublicKey](path, publicBlock, x509.ParsePKIXPublicKey, "give the .pub file that `icemirror keygen` wrote")
}

func loadPrivateKey(path string) (ed25519.PrivateKey, error) {
	return loadKey[ed25519.PrivateKey](path, privateBlock, x509.ParsePKCS8PrivateKey,
		"set signing-key to a private key from `icemirror keygen`")
}

func loadKey[K ~[]byte](path, kind string, parse func([]byte) (any, error), advice string) (K, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; %s", ErrKey, err, advice)
	}
	if block, _ := pem.Decode(normalizePEM(data)); block != nil && block.Type == kind {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(K); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%w: %s is not an unencrypted Ed25519 %s in PEM form; %s", ErrKey, path, kind, advice)
}

var margin = regexp.MustCompile(`(?m)^[\t ]+`)

// normalizePEM undoes what editors, shells and pasting do to a PEM file: a byte order mark, UTF-16 and indentation.
func normalizePEM(file []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file) // What cannot be decoded is no key.
	return margin.ReplaceAll(text, nil)
}

// Fingerprint names a key in reports: the SHA-256 of its PKIX DER form.
func Fingerprint(key ed25519.PublicKey) string { return store.SHA256(publicDER(key)) }

func publicPEM(key ed25519.PublicKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: publicBlock, Bytes: publicDER(key)})
}

func publicDER(key ed25519.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // An Ed25519 key always encodes.
	return der
}
