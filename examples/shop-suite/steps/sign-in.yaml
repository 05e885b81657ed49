appId: com.example.shop
env:
  EMAIL: ${EMAIL || "customer@example.com"}
  PASSWORD: ${PASSWORD || "any-password"}
---
- tapOn: Sign in
- tapOn: { id: email }
- inputText: ${EMAIL}
- tapOn: { id: password }
- inputText: ${PASSWORD}
- tapOn: { id: sign_in }
- assertVisible: Signed in as ${EMAIL}
