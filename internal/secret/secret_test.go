package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestValueNeverShows(t *testing.T) {
	holder := struct{ Open, closed Value }{New("hunter22"), New("hunter22")}
	data, _ := json.Marshal(holder)
	if text := fmt.Sprintf("%v %+v %#v %s %q %x %s", holder, holder, holder, holder.Open, holder.Open, holder.Open, data); strings.Contains(text, "hunter22") {
		t.Error(text)
	}
}

func TestRedact(t *testing.T) {
	auth := base64.StdEncoding.EncodeToString([]byte("robot:MARK-in-login"))
	var r Redactor
	r.Add(New(`MARK"known/+`), New(`{"auths":{"quay.io":{"auth":"`+auth+`"}}}`), New("on"))
	for text, want := range map[string]string{
		`a MARK"known/+ b MARK\"known/+ c MARK%22known%2F%2B`:                      "a [redacted] b [redacted] c [redacted]",
		auth + " MARK-in-login":                                                    "[redacted] [redacted]",
		`user: "kubeadmin", and password: "MARK-B"`:                                `user: "kubeadmin", and password: "[redacted]"`,
		`msg="and password: \"MARK-B\""`:                                           `msg="and password: \"[redacted]\""`,
		`Invalid value: "{\"auths\":{\"quay.io\":{\"token\":\"MARK\"}}}": no auth`: `Invalid value: "[redacted]": no auth`,
		"http://me:MARK@proxy.example:3128/":                                       "http://me:[redacted]@proxy.example:3128/",
		"-----BEGIN EC PRIVATE KEY-----\nMARK\n-----END EC PRIVATE KEY-----.":      "[redacted].",
		"oci://MARK@charts.example/a, ssh://me@host.example":                       "oci://[redacted]@charts.example/a, ssh://me@host.example",
		`"https://m.example/a?page=2\u0026X-Amz-Signature=MARK" ?token=MARK&a=b`:   `"https://m.example/a?page=2\u0026X-Amz-Signature=[redacted]" ?token=[redacted]&a=b`,
		"join --token abcdef.0123456789abcdef":                                     "join --token abcdef.[redacted]",
		"https://api.example:6443 on pve1":                                         "https://api.example:6443 on pve1",
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}
