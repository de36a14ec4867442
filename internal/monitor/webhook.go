package monitor

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/icemirror/icemirror/internal/config"
)

const (
	maxQueued     = 10_000
	maxPerMessage = 1000
	linesInText   = 20
	postTimeout   = 10 * time.Second
	// A message is tried again after 1 s, then 2 s, and so on up to maxDelay, until it is giveUpAfter old.
	maxDelay    = time.Minute
	giveUpAfter = time.Hour
	// gather is the rest after a message, so that an outage which tables notice one by one makes few.
	gather = 5 * time.Second
)

func newWebhookClient() *http.Client {
	return &http.Client{
		Timeout: postTimeout,
		// A redirect would carry the headers to another address, and turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// message is what is posted. ID stays the same when it is tried again.
type message struct {
	Text   string  `json:"text"`
	ID     string  `json:"id"`
	Events []event `json:"events"`
}

// webhook posts events in order, on a goroutine of its own.
type webhook struct {
	target  atomic.Pointer[config.Webhook]
	client  *http.Client
	log     func() *slog.Logger
	metrics *Metrics

	// adding keeps a message from leaving with only the first of the events that were added together.
	adding sync.Mutex
	queue  chan event
}

func newWebhook(log func() *slog.Logger, metrics *Metrics) *webhook {
	w := &webhook{queue: make(chan event, maxQueued), client: newWebhookClient(), log: log, metrics: metrics}
	w.target.Store(&config.Webhook{})
	return w
}

// add never waits for a delivery.
func (w *webhook) add(events []event) {
	w.adding.Lock()
	defer w.adding.Unlock()
	for i, e := range events {
		select {
		case w.queue <- e:
		default:
			w.gaveUp(len(events)-i, errors.New("too many are waiting"))
			return
		}
	}
}

func (w *webhook) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-w.queue:
			w.deliver(ctx, w.batch(first))
			pause(ctx, gather)
		}
	}
}

// batch returns an event and those that wait behind it.
func (w *webhook) batch(first event) []event {
	w.adding.Lock()
	defer w.adding.Unlock()
	events := []event{first}
	for len(w.queue) > 0 && len(events) < maxPerMessage {
		events = append(events, <-w.queue)
	}
	return events
}

func (w *webhook) deliver(ctx context.Context, events []event) {
	body, err := json.Marshal(message{text(events), rand.Text(), events})
	if err != nil {
		w.gaveUp(len(events), err)
		return
	}
	for began, delay := time.Now(), time.Second; ; delay = min(2*delay, maxDelay) {
		target := w.target.Load()
		if target.URL == "" {
			return
		}
		final, err := post(ctx, w.client, target, body)
		switch {
		case err == nil:
			w.metrics.webhooks.WithLabelValues("ok").Inc()
			return
		case ctx.Err() != nil:
			return
		case final || time.Since(began) >= giveUpAfter:
			w.gaveUp(len(events), err)
			return
		case delay == time.Second:
			w.log().Warn("the webhook did not take a message, and will be tried again", "error", err)
		}
		pause(ctx, delay)
	}
}

// post's error never holds the URL. Final says that another try would fare no better.
func post(ctx context.Context, client *http.Client, target *config.Webhook, body []byte) (final bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return true, errors.New("its URL cannot be used")
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range target.Headers {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return false, withURL.Err
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return true, nil
	}
	final = code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout
	return final, fmt.Errorf("it answered %d %s", code, http.StatusText(code))
}

func (w *webhook) gaveUp(events int, err error) {
	w.metrics.webhooks.WithLabelValues("failed").Inc()
	w.log().Error("alerts did not reach the webhook", "alerts", events, "error", err)
}

// chatText keeps a table's name from making a link, a mention or a line of its own.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", " ", "\r", " ", "@", "@\u200b")

func text(events []event) string {
	var lines []string
	all := tell(events)
	for _, e := range all[:min(len(all), linesInText)] {
		word := "RESOLVED"
		if e.Firing {
			word = "ALERT"
		}
		lines = append(lines, chatText.Replace(fmt.Sprintf("icemirror %s %s: %s", word, e.subject, e.Detail)))
	}
	if more := len(all) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; see `icemirror status`", more))
	}
	return strings.Join(lines, "\n")
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
