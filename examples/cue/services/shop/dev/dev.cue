package platform

stack: application: web: env: LOG_LEVEL: "debug"
