package controller

import (
	"strconv"
	"strings"
	"unicode"
)

const maxMessageRunes = 1000

// firstLine fits a text into an Event. Later lines are where the API server puts a diff of the pod's spec.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line = printable(line)
	if runes := []rune(line); len(runes) > maxMessageRunes {
		return string(runes[:maxMessageRunes]) + "…"
	}
	return line
}

// printable spells out what a terminal would obey or hide. Messages quote what users wrote, and others read them.
func printable(text string) string {
	var shown strings.Builder
	for _, character := range text {
		if unicode.IsGraphic(character) {
			shown.WriteRune(character)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(character), "'"))
		}
	}
	return shown.String()
}
