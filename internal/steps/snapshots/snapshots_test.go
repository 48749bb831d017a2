package snapshots

import (
	"strings"
	"testing"
)

func TestANameMustSuitProxmox(t *testing.T) {
	for name, valid := range map[string]bool{
		"before-4-21_2": true, "ab": true, strings.Repeat("a", 40): true,
		"a": false, strings.Repeat("a", 41): false, "4x": false, "v4.20": false, "a/b": false, "current": false, "Pending": false,
	} {
		if err := CheckName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestOnlyAnswersAboutTheClusterGoBack(t *testing.T) {
	for key, stays := range map[string]bool{
		"proxmox.tokenSecret": true, "dns.local.secret": true, "backup.recipients": true,
		"cluster.version": false, "login.users": false, "nodes": false, "vm.disk": false, "tls.issuer": false,
	} {
		if staysAsItIs(key) != stays {
			t.Errorf("%s stays as it is: %t", key, !stays)
		}
	}
}
