package wire

import (
	"encoding/json"
	"errors"
	"strconv"
	"testing"
)

func TestRepliesAreHeldOnlyWhileKept(t *testing.T) {
	var replies Replies
	asked := 0
	check := func(question string, failure error, want string) {
		t.Helper()
		reply, err := replies.To(question, func() (json.RawMessage, error) {
			asked++
			return json.RawMessage(strconv.Itoa(asked)), failure
		})
		if string(reply) != want || !errors.Is(err, failure) {
			t.Errorf("%s: reply %s, want %s; error %v", question, reply, want, err)
		}
	}
	check("status", nil, "1")
	stop := replies.Keep()
	check("status", nil, "2")
	check("status", nil, "2")
	check("settings", errors.New("no answer"), "3")
	check("settings", nil, "4")
	stop()
	check("status", nil, "5")
}
