# Blocks, method calls, hashes and garbage collection.
Order = Struct.new(:customer, :item, :price)
orders = (1..400_000).map { |i| Order.new(i * 7919 % 5003, "item-#{i % 211}", i % 977) }
totals = orders.group_by(&:item).transform_values { |group| group.sum(&:price) }
puts totals.max_by { |item, total| [total, item] }.inspect
puts orders.sort_by { |order| order.customer * 1000 + order.price }.last.price
