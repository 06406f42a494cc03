package testcluster

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/distribution/reference"
)

// The ending of an image's tag says what the image does.
const (
	// missing cannot be pulled.
	missing = "-missing"
	// crashing starts, never turns ready, and exits.
	crashing = "-crashing"
	// flapping loses and regains its readiness for ever.
	flapping = "-flapping"
	// lingering ignores SIGTERM, so its pod takes the whole grace period to go.
	lingering = "-lingering"
	// retagged is another name for the tag without this ending.
	retagged = "-retagged"
)

// published holds a content by each digest that Digest has given out. No other digest can be pulled.
var published sync.Map

// content is what an image's names lead to.
type content struct {
	// name is the first tag, in full. A runtime reports it however the pod spells the image.
	name reference.NamedTagged
}

func (c content) digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(c.name.String())))
}

func (c content) imageID() string { return c.name.Name() + "@" + c.digest() }

func (c content) is(behaviour string) bool { return strings.HasSuffix(c.name.Tag(), behaviour) }

// Digest returns the digest of a tag, as "sha256:…", and lets pods pull by it.
func Digest(tag string) string {
	found, failure := pull(tag)
	if failure != "" {
		panic(fmt.Sprintf("%s has no digest: %s", tag, failure))
	}
	published.Store(found.digest(), found)
	return found.digest()
}

// pull finds an image's content, or else the reason that its container waits with.
func pull(image string) (found content, failure string) {
	// This adds the default registry and tag, and ignores a tag beside a digest, as a runtime does.
	name, err := reference.ParseDockerRef(image)
	if err != nil {
		return content{}, "InvalidImageName"
	}
	if pinned, isPinned := name.(reference.Digested); isPinned {
		if known, exists := published.Load(pinned.Digest().String()); exists {
			return known.(content), ""
		}
		return content{}, "ImagePullBackOff"
	}
	first, err := reference.WithTag(name, strings.TrimSuffix(name.(reference.Tagged).Tag(), retagged))
	if found = (content{first}); err != nil || found.is(missing) {
		return content{}, "ImagePullBackOff"
	}
	return found, ""
}

// behaves tells whether an image can be pulled, and has the behaviour.
func behaves(image, behaviour string) bool {
	found, failure := pull(image)
	return failure == "" && found.is(behaviour)
}
