package world

// RootFSName is the file that the installer writes beside a minimal ISO, for the user to host.
const RootFSName = "agent.x86_64-rootfs.img"

// RootFS returns that file's content for a release.
func RootFS(release string) string { return "snowiz demo root file system of " + release + "\n" }
