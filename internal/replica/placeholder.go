package replica

import "strings"

// WithPlaceholder puts TABLE for a table's names, wherever one stands as a word,
// so that what is said of many tables can be compared, and said once.
func WithPlaceholder(text string, names ...string) string {
	text = " " + text + " "
	for _, name := range names {
		if name == "" || !strings.Contains(text, name) && !strings.Contains(name, "'") {
			continue
		}
		for _, end := range []string{" ", "`", ":", ";", ","} {
			text = strings.ReplaceAll(text, " "+Argument(name)+end, " TABLE"+end)
			text = strings.ReplaceAll(text, " "+name+end, " TABLE"+end)
		}
	}
	return text[1 : len(text)-1]
}
