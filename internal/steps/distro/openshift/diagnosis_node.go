package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
)

// overdueValidations returns those that have failed for longer than they do in a good install.
func overdueValidations(failing []openshift.Validation, now time.Time, pace cluster.Pace) []openshift.Validation {
	return slices.DeleteFunc(slices.Clone(failing), func(v openshift.Validation) bool {
		return now.Sub(v.Since) < pace.Validation || v.Routine && now.Sub(v.Since) < pace.Silence
	})
}

// explainValidations names every failing validation, and each fix once. Rebuild
// is the command that installs again, and gather says how to get the node's logs.
func explainValidations(failing []openshift.Validation, rebuild, gather string) (cause, fix string) {
	var texts, fixes []string
	for _, v := range failing {
		texts = append(texts, v.Text)
		next := cmp.Or(strings.ReplaceAll(v.Fix, openshift.Rebuild, rebuild), "correct what it names, with "+rebuild+" if that is an answer; to learn more, "+gather)
		if !slices.Contains(fixes, next) {
			fixes = append(fixes, next)
		}
	}
	return "The node fails a validation: " + strings.Join(texts, "; and "), strings.Join(fixes, "\n")
}

// networkAdvice names what a node needs to pull an image, with the values that
// it was given. A proxy's address may hold a password, so only its key is named.
func networkAdvice(a *answers.Answers) string {
	gateway := fmt.Sprintf("the gateway %s (node.gateway)", a.Node.Gateway)
	dns := fmt.Sprintf("the DNS servers %s (node.nameservers)", strings.Trim(fmt.Sprint(a.Node.Nameservers), "[]"))
	switch {
	case len(a.Node.NMState) > 0:
		gateway, dns = "the gateway", "the DNS servers in node.nmstate"
	case a.Node.DHCP:
		gateway, dns = "the gateway", "the DNS servers that the node has with DHCP"
	}
	proxy := "whether this network needs a proxy (proxy.https)"
	if !a.Proxy.HTTP.IsZero() || !a.Proxy.HTTPS.IsZero() {
		proxy = "the proxy (proxy.http, proxy.https and proxy.noProxy)"
	}
	return gateway + ", " + dns + ", and " + proxy
}
