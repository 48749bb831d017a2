package answers

import (
	"strings"
	"testing"
)

func TestTheRepositoryProposedForATaggedNameIsValid(t *testing.T) {
	if err := checkRepository("quay.io/A/b:1"); err == nil || !strings.Contains(err.Error(), "quay.io/a/b") {
		t.Errorf("got %v", err)
	}
}
