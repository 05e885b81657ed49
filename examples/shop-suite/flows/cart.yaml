appId: com.example.shop
name: The cart shows its total
tags: [smoke]
---
- launchApp
- tapOn: Cart
- assertVisible:
    id: total
    text: "Total: $24.00"
