package cluster

import "time"

// RunningSince returns the status of a pod whose one container started at a time.
func RunningSince(start time.Time) Object {
	return Object{
		"phase": "Running", "conditions": []any{Condition("Ready", true, "", "")},
		"containerStatuses": []any{Object{"state": Object{"running": Object{"startedAt": start.UTC().Format(time.RFC3339)}}}},
	}
}

// restartPods starts a kubeadm node's system pods again some time after a boot. Until then the API
// tells how they were at the shutdown, as a real one does.
func restartPods(c *controlPlane) error {
	for _, pod := range c.List(Ref{Resource: "pods", Namespace: "kube-system"}) {
		m, found := c.member(Text(pod, "spec", "nodeName"))
		if !found || !m.Up || time.Since(m.Guest.Born) < m.Guest.Length/2 {
			continue
		}
		containers, _ := Field(pod, "status", "containerStatuses").([]any)
		for _, container := range containers {
			status, _ := container.(Object)
			started, err := time.Parse(time.RFC3339, Text(status, "state", "running", "startedAt"))
			if err == nil && started.Unix() < m.Guest.Born.Unix() {
				c.Patch(Ref{"pods", "kube-system", Text(pod, "metadata", "name")}, Object{"status": RunningSince(time.Now())})
			}
		}
	}
	return nil
}
