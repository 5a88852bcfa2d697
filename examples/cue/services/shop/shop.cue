package platform

stack: {
	application: web: {
		image: "example.com/shop:\(version)"
		env: LOG_LEVEL: *"info" | "debug"
	}
	job: migrate: {image: application.web.image, args: ["migrate"]}
	cron: report: {image: application.web.image, args: ["report"], schedule: "0 3 * * *"}
	configMap: settings: currency: *"USD" | string
}
