package rules

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// The API server takes expressions of 100,000 characters.
	longestExpression = 80_000
	// It compiles each after every change, which takes long for many alternatives.
	mostAlternatives = 200
)

// anyOf is a CEL expression that holds for the admissions of all the terms. If that would be too large, it holds for
// their whole namespaces, or else for everything.
func anyOf(terms []Term) string {
	for _, blur := range []func(Term) Term{
		func(t Term) Term { return t },
		func(t Term) Term {
			if len(t.Tests) > 0 {
				return Term{Namespace: t.Namespace}
			}
			return t
		},
		func(t Term) Term { return Term{Namespace: t.Namespace} },
	} {
		all := alternatives(terms, blur)
		if text := strings.Join(all, " || "); len(all) <= mostAlternatives && len(text) <= longestExpression {
			return text
		}
	}
	return "true"
}

// alternatives joins the terms that are only keys, and those that are only a namespace, in one list each.
func alternatives(terms []Term, blur func(Term) Term) (all []string) {
	var keys, namespaces []string
	for _, term := range terms {
		switch term = blur(term); {
		case len(term.Tests) > 0:
			all = append(all, "("+allOf(term)+")")
		case len(term.Keys) > 0:
			keys = append(keys, term.Keys...)
		case term.Namespace != "":
			namespaces = append(namespaces, term.Namespace)
		default:
			return []string{"true"}
		}
	}
	if len(keys) > 0 {
		all = append(all, hasKey(terms[0], keys))
	}
	if len(namespaces) > 0 {
		all = append(all, "request.namespace in "+list(namespaces))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func allOf(term Term) string {
	var tests []string
	if term.Namespace != "" {
		tests = append(tests, "request.namespace == "+strconv.QuoteToASCII(term.Namespace))
	}
	if len(term.Keys) > 0 {
		tests = append(tests, hasKey(term, term.Keys))
	}
	return strings.Join(append(tests, term.Tests...), " && ")
}

// hasKey is for keys of terms like this one.
func hasKey(like Term, keys []string) string {
	if like.IsEdit {
		return `request.namespace + "/" + request.kind.kind + "/" + request.name in ` + list(keys)
	}
	return like.pod() + `.metadata.?ownerReferences.orValue([]).exists(o, ` +
		`[string(o.?name.orValue(""))].exists(name, [name, name.substring(0, ("-" + name).lastIndexOf("-")) + "*"].exists(n, ` +
		`request.namespace + "/" + o.?kind.orValue("") + "/" + n in ` + list(keys) + `)))`
}

// list quotes as Go does, all of whose escapes CEL has too.
func list(values []string) string {
	var quoted []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		quoted = append(quoted, strconv.QuoteToASCII(value))
	}
	return "[" + strings.Join(quoted, ",") + "]"
}
