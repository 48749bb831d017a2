package kube

import "strings"

// Pod is the part of a pod that says how it is doing.
type Pod struct {
	Metadata Meta
	Status   struct {
		Phase             string
		Conditions        Conditions
		ContainerStatuses []struct {
			State struct {
				Waiting, Terminated struct{ Reason, Message string }
			}
		}
	}
}

// Trouble returns why the pod cannot be scheduled or started, or has failed, or "".
func (p Pod) Trouble() string {
	if scheduled := p.Status.Conditions.Get("PodScheduled"); scheduled.Status == "False" {
		return scheduled.Message
	}
	for _, container := range p.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting.Message != "" {
			return waiting.Reason + ": " + waiting.Message
		}
		if ended := container.State.Terminated; p.Status.Phase == "Failed" {
			return ended.Reason + ": " + strings.TrimSpace(ended.Message)
		}
	}
	return ""
}
