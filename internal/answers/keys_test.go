package answers

import "testing"

func TestIsKey(t *testing.T) {
	for key, want := range map[string]bool{
		"proxmox.url": true, "proxmox": true, "dns.local": true, "certificates": true,
		"kubernetes.networkChart.values": true, "kubernetes.charts[].values": true, "certificates[].apiService.port": true,
		"": false, "proxmox.": false, "prox": false, "proxmox.uri": false, "proxmox.url.host": false,
		"kubernetes.charts.values": false, "kubernetes.charts[].": false, "kubernetes.charts[].value": false,
	} {
		if got := IsKey(key); got != want {
			t.Errorf("IsKey(%q) = %t", key, got)
		}
	}
}
