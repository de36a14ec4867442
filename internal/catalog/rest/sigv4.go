package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/cloud/awsconfig"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// signer signs requests with AWS Signature Version 4.
type signer struct {
	v4              *v4.Signer
	credentials     aws.CredentialsProvider
	region, service string
}

// newSigner returns nil if the properties ask for no signatures.
func newSigner(ctx context.Context, props map[string]string) (*signer, error) {
	p := &remote.Properties{Values: props}
	if !p.Bool("rest.sigv4-enabled", false) && !strings.EqualFold(cmp.Or(props["auth.type"], props["rest.auth.type"]), "sigv4") {
		return nil, p.Err()
	}
	config, err := awsconfig.Load(ctx, props, "rest")
	if err != nil {
		return nil, err
	}
	region := cmp.Or(props["rest.signing-region"], config.Region)
	if region == "" {
		return nil, errors.New("SigV4 needs rest.signing-region")
	}
	return &signer{v4.NewSigner(), config.Credentials, region, cmp.Or(props["rest.signing-name"], "execute-api")}, nil
}

func (s *signer) sign(r *http.Request, body []byte) error {
	credentials, err := s.credentials.Retrieve(r.Context())
	if err != nil {
		return fmt.Errorf("%w: no AWS credentials to sign with: %w", catalog.ErrDenied, err)
	}
	// The signature takes the header over; gateways look for a token where Java puts it.
	if token := r.Header.Get("Authorization"); token != "" {
		r.Header.Set("Original-Authorization", token)
	}
	hash := store.SHA256(body)
	r.Header.Set("X-Amz-Content-Sha256", hash)
	return s.v4.SignHTTP(r.Context(), credentials, r, hash, s.service, s.region, time.Now())
}
