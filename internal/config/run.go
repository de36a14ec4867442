package config

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"
)

var verifyLevels = []string{"structure", "content", "rows"}

// Prune is the schedule on which `run` prunes. Every is zero if it does not.
type Prune struct {
	// How often `run` prunes.
	Every time.Duration `yaml:"every"`
}

// Verification is a verification that `run` makes on a schedule. The loader fills in its Level.
type Verification struct {
	// How often this verification is made. It must be more than 0.
	Every time.Duration `yaml:"every"`
	// How deep it goes. With a `sample`, the default is `content`.
	Level string `yaml:"level" default:"structure"`
	// The share of the data files to hash, as in `10%`. Without it, all are.
	Sample Share `yaml:"sample"`
}

// Webhook is where alerts and changes of role are posted. All of it is secret.
type Webhook struct {
	// The URL to post to.
	URL string `yaml:"url"`
	// A map of headers to send with each post.
	Headers map[string]string `yaml:"headers"`
}

// Share is a part of a whole, written as 10% or 0.1.
type Share float64

// ParseShare reads a share of more than nothing and at most all.
func ParseShare(text string) (Share, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err == nil && share > 0 && share <= 1 {
		return Share(share), nil
	}
	return 0, errors.New("give a share above 0 and up to all, such as 10% or 0.1")
}

func (l *loader) decodePruneSwitch(node *yaml.Node, out *Prune, path string) error {
	text, ok, err := l.text(node, path)
	switch text = strings.ToLower(text); {
	case !ok:
		return err
	case text == "off" || text == "false":
		*out = Prune{}
	case text != "on" && text != "true":
		return l.fault(path, "must be off, or a schedule, as in {every: 1h}")
	}
	return nil
}

func (l *loader) checkSchedules() error {
	for i := range l.config.Verify {
		v, path := &l.config.Verify[i], itemPath("verify", i)
		if v.Level == "" && v.Sample > 0 {
			v.Level = "content"
		} else if v.Level == "" {
			v.Level = "structure"
		}
		switch {
		case v.Every <= 0:
			return l.fault(path+".every", "must be more than 0, as in 1d")
		case !slices.Contains(verifyLevels, v.Level):
			return l.fault(path+".level", "must be structure, content or rows")
		case v.Sample > 0 && v.Level == "structure":
			return l.fault(path+".sample", "is of the data files to hash, and the level structure hashes none; use the level content")
		}
	}
	return nil
}

func (l *loader) checkWebhook() error {
	hook := l.config.Webhook
	if hook.URL == "" && len(hook.Headers) == 0 || l.config.WebhookProblem != nil {
		return nil
	}
	if parsed, err := url.Parse(hook.URL); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return l.fault("webhook.url", "must be a URL that starts with https:// or http://")
	}
	for name, value := range hook.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return l.fault("webhook.headers", "has a name or a value that HTTP does not allow, such as one with a line break")
		}
	}
	return nil
}
